// What numerical programs need, beyond networks.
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
