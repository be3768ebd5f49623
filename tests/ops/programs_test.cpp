// What numerical programs need, beyond networks.
#include <thread>

#include <support/modes.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/tapegrad.hpp>

#include "support/random_program.hpp"

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

TEST_CASE("gradient gives numbers, and leaves no node") {
  const tg::Tape tape;
  const Var a = 0.0, b = 2.0, unused = 5.0, v = list({1, 2});
  const tg::Parameter w(list({3, 4}));
  const Var scalar = where(a > 0, log(a), a * b) + fma(b, b, floor(sqrt(a))) + lgamma(b + 1),
            inner = a * b + b;
  const Var mixed = square(sum(v * w * inner));  // (11 (a b + b))^2
  const std::size_t size = tape.size();
  CHECK(distance(list(tg::gradient(scalar, {a, b, unused})),
                 list({2, 4 + 1.5 - std::numbers::egamma, 0})) < 1e-14);
  CHECK(tg::gradient(mixed, {v, w, b, inner}) == std::vector<double>{264, 352, 88, 176, 484, 484});
  CHECK(tg::gradient(mixed, w) == std::vector<double>{88, 176});
  CHECK(tg::gradient(b, b) == std::vector{1.0});
  CHECK(tape.size() == size);
  CHECK(std::isnan(tg::gradient(0 * sqrt(a), a)[0]));
  CHECK(tg::gradient(where(a > 0, log(a), 0), a)[0] == 0);
  CHECK_THAT(error_of([&] { tg::gradient(v, a); }), Has("not one number"));
}

TEST_CASE("gradient passes over a branch that lost, but not over one whose adjoint is 0") {
  const tg::Tape tape;
  const Var x = 0.0;
  CHECK(tg::gradient(maximum(sqrt(x), 1) + minimum(1 / x, 2), x)[0] == 0);
  CHECK(std::isnan(tg::gradient(clamp(sqrt(x - 1), 0, 1), x)[0]));
  // This is x itself, so 0 would be wrong.
  CHECK(std::isnan(tg::gradient(square(where(x >= 0, sqrt(x), 0)), x)[0]));
  CHECK(std::isnan(tg::gradient(square(maximum(sqrt(x), -1)), x)[0]));
}

TEST_CASE("gradient passes through the elements of vectors, and stops at them") {
  const tg::Tape tape;
  const Var x = list({2, 0, 3}), logs = log(x), first = x[0];
  const Var y = first * first * x[2] + x[0] + sum(x) + where(x[1] > 0, logs[1], logs[2]);
  CHECK(tg::gradient(y, {x, first}) == std::vector{14.0, 1.0, 5 + 1 / 3.0, 12.0});
  CHECK(tg::gradient(y, first) == std::vector{12.0});
  CHECK(tg::gradient(y, logs) == std::vector{0.0, 0.0, 1.0});
  CHECK(tg::gradient(first, x) == std::vector{1.0, 0.0, 0.0});
  const Var k = 4.0, unused = list({1, 1});
  const tg::Parameter p(list({5, 6}));
  CHECK(tg::gradient(k * x[2] * Var(p)[1] + x[-3], {p, unused, k, x}) ==
        std::vector{0.0, 12.0, 0.0, 0.0, 18.0, 1.0, 0.0, 24.0});
}

namespace {
// Its rule reaches elements that its forward does not.
struct Centre {
  static constexpr auto name = "centre";
  static Var forward(Var x) { return x * 1.0; }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return g - mean(g); }
};
}  // namespace

TEST_CASE("gradient treats the elements that it does not reach as grad does") {
  const tg::Tape tape;
  const Var x = list({2, 0, 4, 4}), logs = log(x);
  CHECK(tg::gradient(tg::composed<Centre>(x)[0], x) == std::vector{0.75, -0.25, -0.25, -0.25});
  CHECK(std::isnan(tg::gradient(logs[0], x)[1]));
  for (const Var each : {logs, slice(logs, 0, 0, 3), reshape(logs, {2, 2})[0]}) {
    const Var y = where(x[0] > 0, each[0], 0) + where(x[1] > 0, each[1], 0);
    CHECK(tg::gradient(y, x) == std::vector{0.5, 0.0, 0.0, 0.0});
  }
}

TEST_CASE("gradient finds the elements of rows in their tensor, and in a row that is a variable") {
  const tg::Tape tape;
  const Var m = Tensor::ones({2, 2, 3}), early = m[0][1], k = 2.0;
  const Var y = 2 * m[1][0][2] + 3 * early[1] + 5 * slice(flatten(m), 0, 9)[1] +
                7 * transpose(m[0])[2][0] + 11 * (k * m)[1][1][0] + reshape(k, {1})[0];
  const std::vector<double> for_m{0, 0, 7, 0, 3, 0, 0, 0, 2, 22, 5, 0};
  CHECK(tg::gradient(y, m) == for_m);
  CHECK(tg::gradient(y, k) == std::vector{12.0});
  std::vector<double> both{0, 3, 0};
  both.append_range(for_m);
  CHECK(tg::gradient(y, {early, m}) == both);
  CHECK(tg::gradient(m[1][1][2] * m[0][1][0], m) ==
        std::vector<double>{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1});
}

TEST_CASE("numbers stack and unbind at second order") {
  expect(
      [] {
        const Var x = Tensor::full({100}, 2), a = 3.0;
        const Var y = sum(square(tg::stack({x[7] * a, Var{}, x[-1] * x[7], a}, -1)));
        const Var slope = grad(y, x), curvature = grad(slope[7], x);
        return Vars{
            y, slope[7], slope[99], sum(slope), curvature[7], curvature[99], grad(slope[7], a)};
      },
      numbers({61, 52, 16, 68, 26, 16, 24}));
}

TEST_CASE("gradient finds variables anywhere on a long tape") {
  // y = sum of i x_i x_(i / 2), with stretches of nodes that y does not use in between.
  for (const int gap : {0, 1, 508, 1500}) {
    const tg::Tape tape;
    const tg::Parameter one(Tensor(1.0));
    Vars x;
    Var y;
    std::vector<double> slopes(700);
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      const auto at = [](std::size_t k) { return static_cast<double>(k); };
      x.push_back(i % 2 == 0 ? tg::variable(at(i)) : one * at(i));
      for (int k = 0; k < gap; ++k) sqrt(x.back());
      y += at(i) * x[i] * x[i / 2];
      slopes[i] += at(i) * at(i / 2), slopes[i / 2] += at(i) * at(i);
    }
    CAPTURE(gap);
    CHECK(tg::gradient(y, x) == slopes);
    CHECK(tg::gradient(y, {x[699], x[300]}) == std::vector{slopes[699], slopes[300]});
    CHECK(tg::gradient(y, x[3])[0] == slopes[3]);
  }
}

TEST_CASE("gradient agrees with grad on random programs") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const tg::testing::RandomProgram program(seed);
    tg::Random random(seed);
    const auto [first, second] = program.draw_inputs(random);
    const tg::Tape tape;
    const Vars x = seed % 2 ? Vars{first, second} : Vars{random.uniform(), random.uniform()};
    const Var loss = program(x[0], x[1]).loss, y = sin(loss) * loss;
    const Vars slopes = grad(y, x);
    CAPTURE(seed);
    CHECK(distance(list(tg::gradient(y, x)),
                   tg::concat({flatten(slopes[0]), flatten(slopes[1])}).value(), 1e-4) < 1e-9);
  }
}

TEST_CASE("every kind of derivative takes a list") {
  expect(
      [] {
        const tg::Parameter a(Tensor(2.0)), b(list({3, 5}));
        const Var y = a * a * b, s = sum(y), tall = broadcast_to(y, {4, 2});
        const Vars directions{1.0, list({1, -1})};
        const auto h = hessian(s, std::vector{a, b});
        return Vars{jacobian(y, {a, b})[0],
                    jacobian(y, {a, b})[1],
                    jacobian(tall, {a, b})[0][3],
                    vjp(y, {a, b}, list({1, 2}))[0],
                    jvp(y, {a, b}, directions),
                    h[0][0],
                    h[0][1],
                    h[1][1],
                    hvp(s, {a, b}, directions)[1]};
      },
      {list({12, 20}), Tensor({2, 2}, {4, 0, 0, 4}), list({12, 20}), Tensor(52.0), list({16, 16}),
       Tensor(16.0), list({4, 4}), Tensor::zeros({2, 2}), list({4, 4})});
}

TEST_CASE("a gradient for each example is a Jacobian of their losses") {
  const tg::Linear net(2, 1, {.init = tg::uniform_init(1, 1)});
  const Tensor x({2, 2}, {1, 2, 3, 4}), t({2, 1}, {0, 0});
  const tg::Tape tape;
  const Var losses = sum(square(net(x) - t), 1);
  const std::vector<Var> each = jacobian(losses, net.parameters());  // [examples, ...] for each
  CHECK(each[0].value() == Tensor({2, 2, 1}, {8, 16, 48, 64}));
}

TEST_CASE("the small ops match their definitions") {
  expect(
      [] {
        const Var m = Tensor({2, 3}, {1, 2, 3, 4, 0, 6}), at = list({0.5, 1, 10, -1.5});
        const Var slopes = grad(sum(lgamma(at)), at);
        return Vars{cumprod(m, 1),
                    grad(sum(cumprod(m, 1)), m),
                    tg::arange(1, 2, 0.25),
                    tril(m),
                    triu(m, 1),
                    flip(m, -1),
                    split(m, 2, 1)[1],
                    tg::one_hot(list({2, 0}), 3),
                    lgamma(at),
                    slopes,
                    grad(sum(slopes), at)[1]};
      },
      {Tensor({2, 3}, {1, 2, 6, 4, 0, 0}), Tensor({2, 3}, {9, 4, 2, 1, 28, 0}),
       list({1, 1.25, 1.5, 1.75}), Tensor({2, 3}, {1, 0, 0, 4, 0, 0}),
       Tensor({2, 3}, {0, 2, 3, 0, 0, 6}), Tensor({2, 3}, {3, 2, 1, 6, 0, 4}),
       Tensor({2, 1}, {3, 6}), Tensor({2, 3}, {0, 0, 1, 1, 0, 0}),
       list({std::log(std::numbers::pi) / 2, 0, std::log(362880),
             std::log(16 * std::numbers::pi / 9) / 2}),
       list({-std::numbers::egamma - std::log(4), -std::numbers::egamma,
             7129. / 2520 - std::numbers::egamma, 8. / 3 - std::numbers::egamma - std::log(4)}),
       Tensor(std::numbers::pi * std::numbers::pi / 6)});
  CHECK_THAT(tg::check_gradients(tg::lgamma, {list({-2.3, -0.4, 0.01, 0.7, 3, 50})}),
             tg::GradientsAgree());

  const tg::Tape tape;
  const Var draws = tg::Generator(1).normal({100'000});
  CHECK(mean(draws).item() == Approx(0).margin(0.01));
  CHECK(mean(Var(abs(draws) < 1)).item() == Approx(std::erf(std::sqrt(0.5))).margin(0.005));
}

TEST_CASE("slices in a loop, uneven joins and running sums take memory in proportion") {
  const std::size_t limit = tg::memory_limit.exchange(150 << 20);
  const Tensor series = tg::Random(1).normal({500, 8, 96});
  for (const bool compiled : {false, true}) {
    const auto results = Mode{compiled, tg::f64}.run([&] {
      const Var x = series, ones = Tensor::ones({300'000});
      Var total = sum(slice(x, 1, 0, 0)) + 0 * sum(slice(x, 0, 3, 9, 2));
      for (int t = 0; t < 500; ++t) total += sum(square(x[t])) / 2 + sum(slice(x, 0, t, t + 2));
      return Vars{grad(total, x) - x, grad(sum(cumsum(ones, 0)), ones)};
    });
    CHECK(results[0](0, 1, 2) == Approx(1));
    CHECK(results[0](499, 7, 95) == Approx(2));
    CHECK(results[1] == tg::arange(300'000, 0, -1));
  }
  tg::memory_limit = limit;

  const auto f = [](Var x) {
    Vars parts;
    for (int i = 0; i < 40; ++i)
      parts.push_back(
          flatten(i % 2 ? sin(x[i * 7 % 30]) : slice(x, 1, i % 5, i % 5 + 1) * x[1][i % 3]));
    return tg::concat(parts) + sum(where(x > 0, log(x), 0));
  };
  CHECK_THAT(tg::check_gradients(f, {tg::Random(2).normal({30, 12})}), tg::GradientsAgree());
}

TEST_CASE("solvers take code that branches on values, and compile names the line that does") {
  const tg::Parameter x(Tensor(9.0));
  const auto residual = [&] {
    Var y = x;
    while (y > 2) y = y - 0.5 * (y - 2) - 1e-3;
    return 0 * y + x - 3;
  };
  const unsigned line = __LINE__ - 3;
  CHECK(tg::levenberg_marquardt({x}, residual).converged());
  CHECK(x.item() == Approx(3));
  x.set(Tensor(9.0));
  CHECK(tg::lbfgs({x}, [&] { return square(residual()); }).converged());
  CHECK(x.item() == Approx(3));
  CHECK_THAT(error_of([&] { tg::compile(residual)(); }),
             Has(fmt::format("programs_test.cpp:{})", line)));
  using std::max;
  CHECK(tg::compile([](Var a, Var b) { return max(a, b); })(1, 2).item() == 2);
}

TEST_CASE("compile names the line of any kind of branch, or else its own") {
  const auto names = [](unsigned line, auto compiled) {
    CHECK_THAT(error_of([&] { compiled(1); }), Has(fmt::format("programs_test.cpp:{})", line)));
  };
  const auto branching = [](auto test) {
    return tg::compile([=](Var a) { return test(a) ? a : -a; });
  };
  names(__LINE__, branching([](Var a) { return !(a < 0); }));
  names(__LINE__, branching([](Var a) { return (a > 0) & (a < 2); }));
  names(__LINE__, branching([](Var a) { return (a > 0) | (a < 2); }));
  names(__LINE__, branching([](Var a) { return (a >= 0) ^ (a < 2); }));
  names(__LINE__, branching([](Var a) { return isfinite(a); }));
  names(__LINE__, tg::compile([](Var a) { return a.item() > 0 ? a : -a; }));
  names(__LINE__, tg::compile([](Var a) { return std::max(a, -a); }));
}

TEST_CASE("the fourth derivative of lgamma is right half way between its poles") {
  // At 1/2 it is pi^4, and each step down to x adds 6 / x^4.
  expect(
      [] {
        const Var x = -0.5;
        return Vars{grad(grad(grad(grad(lgamma(x), x), x), x), x)};
      },
      numbers({std::pow(std::numbers::pi, 4) + 96}));
}

TEST_CASE("a NaN output spoils only its own row of a Jacobian") {
  for (const int n : {3, 40, 100}) {
    Tensor point = Tensor::full({n}, 4), expected = Tensor::zeros({n - 1, n});
    point.mutable_values<double>()[0] = -1;
    for (int i = 1; i < n; ++i) expected.mutable_values<double>()[(i - 1) * n + i] = 0.25;
    expect(
        [&] {
          const Var x = point;
          Vars roots;
          for (int i = 0; i < n; ++i) roots.push_back(sqrt(x[i]));
          return Vars{slice(jacobian(sqrt(x), x), 0, 1), slice(jacobian(stack(roots), x), 0, 1),
                      slice(jacobian(broadcast_to(sqrt(x), {3, n}), x)[2], 0, 1)};
        },
        {expected, expected, expected});
  }
}

TEST_CASE("a large Hessian is one loop, and can be differentiated") {
  const Tensor data = tg::Random(3).normal({50, 40}), point = tg::Random(4).normal({40});
  for (const bool compiled : {false, true}) {
    const auto results = Mode{compiled, tg::f64}.run([&] {
      const Var w = point, z = matmul(data, w), p = sigmoid(z), h = hessian(sum(softplus(z)), w);
      CHECK(tg::current_tape().nodes.size() < 150);
      const Var by_hand = matmul(transpose(data) * (p * (1 - p)), data);
      return Vars{h, by_hand, grad(sum(square(h)), w), grad(sum(square(by_hand)), w)};
    });
    CHECK(distance(results[0], results[1]) < 1e-12);
    CHECK(distance(results[2], results[3]) < 1e-12);
  }
}

TEST_CASE("parts of a large tensor are joined with their masks") {
  const Tensor point = tg::arange(-100, 100);
  Tensor expected = Tensor::zeros({200});
  for (int i = 101; i < 200; ++i) expected.mutable_values<double>()[i] = 1 / std::sqrt(i - 100);
  expect(
      [&] {
        const Var x = point, roots = sqrt(x);
        Var total;
        for (int i = 0; i < 200; ++i)
          total += where(x[i] > 0, roots[i] + index_select(roots, 0, i), 0);
        return Vars{grad(total, x)};
      },
      {expected});
}

TEST_CASE("sweeps far along a tape reach their own variables") {
  const tg::Tape tape;
  const Var w = 0.5, unused = 1.0, v = list({1, 2});
  for (int i = 0; i < 3000; ++i) {
    const Var shared = w * i, y = shared * shared + sum(v * w);
    const auto [by_w, by_unused, by_shared] = grad(y, {w, unused, shared});
    REQUIRE(list({by_w.item(), by_unused.item(), by_shared.item()}) ==
            list({i * i + 3.0, 0, 1.0 * i}));
    REQUIRE(tg::gradient(y, {v, w, unused}) == std::vector{0.5, 0.5, i * i + 3.0, 0.0});
  }
}

TEST_CASE("first derivatives free their memory as they go") {
  const tg::Parameter w(Tensor::full({256, 128}, 1.001));
  const std::size_t limit = tg::memory_limit.exchange(100 << 20);
  std::thread([&] {  // which has no memory from earlier tapes
    const tg::Tape tape;
    const Var start = Tensor::ones({256, 128});
    Var y = start, rows;
    for (int i = 0; i < 200; ++i)
      y = y * w, rows += where(i % 2 == 0 ? y[0][0] > 0 : y[0][0] < 0, sum(start[i]), 0);
    const Var loss = sum(y) + rows;
    const std::vector<double> slopes = tg::gradient(loss, {start, w});
    CHECK(slopes[0] == Approx(std::pow(1.001, 200) + 1));
    CHECK(slopes[128] == Approx(std::pow(1.001, 200)));
    CHECK(slopes.back() == Approx(200 * std::pow(1.001, 199)));
    tg::Sgd({w}, {.lr = 1e-3}).minimize(loss);
    CHECK(w.value()[7] == Approx(1.001 - 0.2 * std::pow(1.001, 199)));
    CHECK_THAT(error_of([&] { grad(loss, w); }), Has("limit"));
  })
      .join();
  tg::memory_limit = limit;
}

TEST_CASE("a step of SGD moves just the rows of an embedding that were used") {
  for (const int count : {3, 2000}) {
    const tg::Parameter table(Tensor::ones({50, 3}));
    tg::Sgd sgd({table}, {.lr = 0.25 / count});
    auto step =
        tg::compile([&](Var rows) { sgd.minimize(sum(square(index_select(table, 0, rows)))); });
    Tensor rows = Tensor::full({count}, 7), expected = Tensor::ones({50, 3});
    step(rows);
    std::ranges::fill(expected.mutable_values<double>().subspan(21, 3), 0.5);
    CHECK(distance(table.value(), expected) < 1e-14);
    rows.mutable_values<double>().back() = 50;
    CHECK_THAT(error_of([&] { step(rows); }), Has("index"));
    CHECK(distance(table.value(), expected) < 1e-14);
  }
}

TEST_CASE("the side of a maximum that lost has second derivatives of 0 under an infinite slope") {
  const tg::Tape tape;
  const Var x = list({-1, 4}), w = 3.0;
  const Var slopes = grad(sum(w * sqrt(maximum(x, 0.0))), x);  // w / (2 sqrt(x)) where x > 0
  CHECK(slopes.value().to_vector() == std::vector{0.0, 0.75});
  CHECK(grad(sum(slopes), w).item() == 0.25);
  CHECK(grad(sum(slopes), x).value().to_vector() == std::vector{0.0, -3.0 / 32});
}
