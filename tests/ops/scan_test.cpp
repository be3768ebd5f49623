// Loops agree with the plain loops that they stand for.
#include <support/modes.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/tapegrad.hpp>

#include "support/allocations.hpp"
#include "support/loops.hpp"

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

namespace {
struct Clipped {
  static constexpr auto name = "clipped";
  static Var forward(Var x) { return identity(x); }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return g / std::max(norm(g).item(), 1.0); }
};
}  // namespace

TEST_CASE("loops have the values and derivatives of plain loops, in every mode") {
  for (const tg::testing::LoopCase& each : tg::testing::loop_cases()) {
    const std::vector<Tensor> point = each.draw();
    const auto run = [&](bool as_node) {
      return [&, as_node] { return each.derivatives({point.begin(), point.end()}, as_node); };
    };
    const std::vector<Tensor> expected = Mode{false, tg::f64}.run(run(false));
    for (const Mode& mode : all_modes) {
      const std::vector<Tensor> results = mode.run(run(true));
      for (std::size_t i = 0; i < results.size(); ++i) {
        CAPTURE(each.name, mode.name(), i, results[i], expected[i]);
        CHECK(distance(results[i].to(tg::f64), expected[i], 1) <= 100 * mode.tolerance());
      }
    }
    const auto f = [&](Var a, Var b) { return each.loss({a, b}, true); };
    CHECK_THAT(tg::check_gradients(f, {point[0], point[1]}), tg::GradientsAgree());
  }
}

TEST_CASE("a long simulation is a few nodes, and has the slope of its closed form") {
  constexpr int steps = 100'000;
  const auto decay = [](Var rate) {
    const Var y = tg::iterate([&](Var h) { return h - 1e-5 * rate * h; }, 2.0, steps);
    CHECK(tg::current_tape().nodes.size() < 30);
    const Var slope = grad(y, rate);
    return Vars{y, slope, grad(slope, rate)};
  };
  const double factor = 1 - 1e-5 * 0.7, y = 2 * std::pow(factor, steps);
  const std::vector expected{y, -y / factor, y * (1 - 1e-5) / (factor * factor)};
  const tg::Tape tape;
  const Vars eager = decay(0.7);
  const std::vector<Tensor> compiled = tg::compile(decay)(0.7);
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK(eager[i].item() == Approx(expected[i]).epsilon(1e-10));
    CHECK(compiled[i].item() == Approx(expected[i]).epsilon(1e-10));
  }
}

TEST_CASE("a state may be held in any container, and taken whole or one by one") {
  using Two = std::array<Var, 2>;
  expect(
      [] {
        const Var a = 0.0, b = 1.0;
        return Vars{
            tg::iterate([](Var p, Var q) { return Two{q, p + q}; }, {a, b}, 10)[0],
            tg::iterate([](const Vars& s) { return Vars{s[1], s[0] + s[1]}; }, {a, b}, 10)[0],
            tg::iterate([](Vars s) { return Vars{s[1], s[0] + s[1]}; }, Vars{a, b}, 10U)[0],
            tg::iterate([](auto s) { return Two{s[1], s[0] + s[1]}; }, Two{a, b}, 10)[0],
            tg::iterate([](Var p, Var q) { return std::pair{q, p + q}; }, std::pair{a, b}, 10)
                .first,
            std::get<0>(tg::iterate([](Var p, Var q) { return std::tuple{q, p + q}; },
                                    std::tuple{a, b}, 10)),
            tg::scan([](Var h, Vars x) { return h + x[0] * x[1]; }, a,
                     {tg::arange(6), tg::arange(6)})[5],
            tg::iterate([](Var h) { return h + 1; }, 55, 0),
            55 + sum(tg::scan([](Var h, Var x) { return h + x; }, b, Tensor::zeros({0})))};
      },
      std::vector<Tensor>(9, Tensor(55.0)));
}

TEST_CASE("a step that differs from one time to the next is taken as in a plain loop") {
  expect(
      [] {
        double time = 0;
        Var total;
        const tg::Parameter count(Tensor(0.0, tg::f32));
        const Var w = 2.0;
        const Var timed = tg::iterate([&](Var h) { return h + w * ++time; }, 0, 5);
        tg::iterate([&](Var h) { return total += h, h + 1; }, 1, 5);
        const Var counted =
            tg::iterate([&](Var h) { return count.assign(count + 1), h + count; }, 0, 5);
        const Var through = tg::iterate([&](Var h) { return grad(h * w * w, w); }, 1, 3);
        return Vars{timed, grad(timed, w), total, counted, through};
      },
      numbers({30, 15, 15, 15, 192}));  // the last goes 2 w, 6 w^2, 24 w^3
  const auto collatz = [](Var n) { return fmod(n, 2) == 0 ? n / 2 : 3 * n + 1; };
  const tg::Tape tape;
  CHECK(tg::iterate(collatz, 24, 6).item() == 16);
  CHECK_THAT(error_of([&] { tg::compile([&](Var n) { return tg::iterate(collatz, n, 6); })(24); }),
             Has("scan_test.cpp"));
}

TEST_CASE("a step with a counter of its own may branch on it late") {
  expect(
      [] {
        const Var w = 2.0;
        const auto kicked = [&, t = 0](Var h) mutable { return t++ < 5 ? h + w : h * w; };
        const Var y = tg::iterate(kicked, 0, 7);
        return Vars{y, grad(y, w)};
      },
      numbers({40, 60}));  // 5 w^3
}

TEST_CASE("a compiled loop follows what it captures, and replays without allocating") {
  const tg::Parameter w(Tensor(0.5));
  double gain = 1;
  int steps = 4;
  auto f = tg::compile(
      [&](Var x) { return grad(tg::iterate([&](Var h) { return gain * w * h; }, x, steps), w); });
  CHECK(f(3).item() == 3 * 4 * 0.125);
  gain = 2;
  CHECK(f(3).item() == 3 * 4 * 2);
  steps = 5, w.set(Tensor(1.0));
  CHECK(f(3).item() == 3 * 5 * 32);
  CHECK(allocations_of([&] { f.replay_unchecked(3); }) == 0);
}

TEST_CASE("a loop gives no gradient to what its result does not use") {
  expect(
      [] {
        const Var used = 2.0, unused = 0.0;
        const auto last = tg::iterate(
            [&](Var a, Var b) { return Vars{a * used, sqrt(b * unused) + a}; }, {1.0, 0.0}, 4);
        const auto [by_used, by_unused] = grad(last[0], {used, unused});
        CHECK(is_unconnected(by_unused));
        return Vars{by_used, by_unused};
      },
      numbers({32, 0}));
}

TEST_CASE("nothing of one step is taken for all of them") {
  const auto logged = [](Var x) {
    Vars log;
    tg::iterate([&](Var h) { return log.emplace_back(2 * h); }, x, 10);
    return sum(tg::stack(log));
  };
  CHECK_THAT(error_of([&] { tg::compile(logged)(1); }), Has("inside the step"));
  const tg::Tape tape;
  const Var x = 2.0;
  CHECK(std::isnan(logged(x).item()));
  CHECK_THAT(error_of([&] { tg::gradient(logged(x), x); }), Has("inside the step"));
  CHECK(x.item() == 2);

  const Var y = tg::iterate([](Var h) { return tg::composed<Clipped>(h); }, x, 4);
  CHECK_THAT(error_of([&] { grad(y, x); }), Has("reads a value"));
  const Var v = Tensor::ones({40});
  CHECK(jacobian(tg::composed<Clipped>(v) * tg::arange(0.5, 40), v).value()(39, 39) == 1);
}

TEST_CASE("bad loops are refused") {
  const tg::Tape tape;
  const auto same = [](Var h) { return h; };
  const auto add = [](Var h, Var x) { return h + x; };
  CHECK_THAT(error_of([&] { tg::iterate(same, 1, -1); }), Has("0 or more"));
  CHECK_THAT(error_of([&] { tg::iterate(same, 1, 1L << 40); }), Has("limit"));
  CHECK_THAT(error_of([&] { tg::scan(add, 0, 1); }), Has("first axis"));
  CHECK_THAT(error_of([&] { tg::scan(add, 0, Tensor::ones({5, 2})); }),
             Has("shape [] into one of shape [2]") && Has("scan_test.cpp"));
  CHECK_THAT(error_of([&] { tg::iterate([](Var h) { return Vars{h, h}; }, 1, 5); }),
             Has("2 Vars for a state of 1"));
  const Var table = list({1, 2, 3, 4, 5});
  CHECK_THAT(
      error_of([&] { tg::iterate([&](Var i) { return gather(table, 0, i); }, list({0}), 9); }),
      Has("index or class 5"));
}

TEST_CASE("a single number that escapes from a loop has no value to compute with") {
  const tg::Tape tape;
  const Var rate = 2.0;
  Var escaped;
  const Var last = tg::iterate([&](Var y) { return escaped = y * rate; }, 1.0, 10);
  CHECK(std::isnan((escaped + rate).item()));
  CHECK(std::isnan(exp(escaped).item()));
  CHECK((last * rate).item() == 2048);
}

TEST_CASE("an element that escapes from a loop is refused") {
  const tg::Tape tape;
  const Var x = Tensor::ones({100});
  Var of_state, item;
  tg::iterate([&](Var h) { return of_state = h[0], 2 * h; }, x, 5);
  tg::scan([&](Var h, Var each) { return item = each, h + each; }, 0, x);
  for (const Var kept : {of_state, item}) {
    CHECK_THAT(error_of([&] { grad(3 * kept, x); }), Has("inside the step"));
    CHECK_THAT(error_of([&] { tg::gradient(3 * kept, x); }), Has("inside the step"));
  }
}
