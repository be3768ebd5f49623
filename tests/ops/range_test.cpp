// Results and slopes that are in range, though the obvious formula leaves it on the way.
#include <support/modes.hpp>

#include <tapegrad/tapegrad.hpp>

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

namespace {

void expect_in(tg::Dtype dtype, const std::function<Vars()>& body,
               const std::vector<Tensor>& expected) {
  for (const bool compiled : {false, true}) {
    const std::vector<Tensor> results = Mode{compiled, dtype}.run(body);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CAPTURE(dtype, compiled, i, results.at(i), expected[i]);
      CHECK(distance(results[i], expected[i]) < 1e-5);
    }
  }
}

}  // namespace

TEST_CASE("lengths and angles of very large and very small numbers") {
  const auto [dtype, unit] = GENERATE(table<tg::Dtype, double>(
      {{tg::f32, 1e19}, {tg::f32, 1e-24}, {tg::f64, 1e200}, {tg::f64, 1e-200}}));
  expect_in(dtype,
            [u = unit] {
              const Var x = list({3 * u, 4 * u}), row = list({u, 2 * u, 3 * u});
              return Vars{norm(x), grad(norm(x), x), grad(atan2(x[0], x[1]), x), stddev(row),
                          layer_norm(row, u > 1 ? 1e-5 : 0)};
            },
            {Tensor(5 * unit), list({0.6, 0.8}), list({0.16 / unit, -0.12 / unit}), Tensor(unit),
             list({-std::sqrt(1.5), 0, std::sqrt(1.5)})});
}

TEST_CASE("slopes far out in the tails") {
  // log Phi(x) and phi(x) / Phi(x), from libm.
  const auto cdf = [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; };
  const auto hazard = [&](double x) {
    return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi) / cdf(x);
  };
  for (const tg::Dtype dtype : {tg::f32, tg::f64}) {
    const double far = dtype == tg::f32 ? 50 : 400;
    expect_in(dtype,
              [&] {
                const Var x = list({-5.5, -6}), y = log(normal_cdf(x)), z = far,
                          origin = list({0, 0});
                return Vars{y, grad(sum(y), x), grad(acosh(exp(z)), z),
                            grad(hypot(origin[0], origin[1]), origin)};
              },
              {list({std::log(cdf(-5.5)), std::log(cdf(-6))}), list({hazard(-5.5), hazard(-6)}),
               Tensor(1.0), list({0, 0})});
  }
}

TEST_CASE("a huge gradient is clipped, not dropped") {
  expect_in(tg::f32,
            [] {
              const tg::Parameter w(Tensor::ones({2}, tg::f32));
              tg::Sgd sgd({w}, {.lr = 1});
              sgd.clip_norm = 1;
              sgd.minimize(sum(w * list({3e19, 4e19})));
              return Vars{w};
            },
            {list({0.4, 0.2})});
}

TEST_CASE("a gradient over a million rows keeps its digits") {
  constexpr int rows = 1'000'000;
  const Tensor tenths = Tensor::full({rows, 2}, 0.1, tg::f32),
               first = Tensor::zeros({rows}, tg::f32);
  expect_in(
      tg::f32,
      [&] {
        const Var wide = Tensor::ones({2, 3}), thin = Tensor::ones({2, 1}), table = list({1, 1});
        return Vars{grad(sum(matmul(tenths, wide)), wide), grad(sum(matmul(tenths, thin)), thin),
                    grad(sum(0.1 * gather(table, 0, first)), table),
                    matmul(Tensor::ones({rows}), tenths)};
      },
      {Tensor::full({2, 3}, 1e5), Tensor::full({2, 1}, 1e5), list({1e5, 0}), list({1e5, 1e5})});
}

TEST_CASE("positions that float32 cannot tell apart are refused") {
  constexpr int last = (1 << 24) + 1;
  for (const bool compiled : {false, true}) {
    const auto error = [&](Var (*f)(Var)) {
      return error_of([&] {
        Mode{compiled, tg::f32}.run([&] { return Vars{f(tg::broadcast_to(0, {last + 1}))}; });
      });
    };
    CHECK_THAT(error([](Var x) { return argmax(x); }), Has("use float64"));
    CHECK_THAT(error([](Var x) { return gather(x, 0, list({last})); }), Has("use float64"));
  }
}

TEST_CASE("cross_entropy does not guess the axis of the classes") {
  // With the logits 0 and log 3, the classes have the probabilities 1/4 and 3/4.
  const double a = std::log(3), b = std::log(7);
  const Tensor square({1, 2, 2}, {0, a, b, 0}), classes({1, 2}, {1, 0}),
      wide({1, 2, 3}, {0, 0, 0, a, a, a});
  expect(
      [&] {
        return Vars{
            tg::cross_entropy_with(square, classes, -1), tg::cross_entropy_with(square, classes, 1),
            tg::cross_entropy(wide, Tensor({1, 3}, {0, 0, 0})), tg::cross_entropy(wide, classes)};
      },
      numbers(
          {-std::log(0.75 * 0.875) / 2, -std::log(0.875 * 0.75) / 2, std::log(4), std::log(3)}));
  const Tensor lopsided({1, 2, 2}, {0, a, 0, 0});
  expect([&] { return Vars{tg::cross_entropy_with(lopsided, Tensor({1, 2}, {1, 1}), 1)}; },
         numbers({std::log(2 * 4) / 2}));
  const tg::Tape tape;
  CHECK_THAT(error_of([&] { tg::cross_entropy(square, classes); }), Has("cross_entropy_with"));
}

TEST_CASE("impossible events add nothing to logaddexp's gradient") {
  expect(
      [] {
        const Var x = list({-HUGE_VAL, -HUGE_VAL, 1});
        return Vars{grad(logaddexp(logaddexp(x[0], x[1]), x[2]), x)};
      },
      {list({0, 0, 1})});
}
