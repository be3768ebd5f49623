#include <tapegrad/optim/solvers/line_search.hpp>
#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"

using tg::Parameter;
using tg::Stop;
using tg::Tensor;
using tg::Var;

namespace {

// Either solver, on a sum of squares.
tg::SolverResult solve(bool by_lbfgs, const std::vector<Parameter>& parameters,
                       const std::function<Var()>& residuals,
                       const tg::SolverCallback& callback = {}, std::size_t most = 1000) {
  if (!by_lbfgs)
    return tg::levenberg_marquardt(parameters, residuals,
                                   {.max_iterations = most, .callback = callback});
  return tg::lbfgs(parameters, [&] { return sum(square(residuals())); },
                   {.max_iterations = most, .callback = callback});
}

// Rosenbrock's valley, which is lowest at (1, 1).
struct Valley {
  Parameter x, y;
  explicit Valley(tg::Dtype dtype = tg::f64) : x(Tensor(-1.2, dtype)), y(Tensor(1, dtype)) {}
  Var operator()() const { return tg::stack({10 * (y - square(x)), 1 - x}); }
  double loss() const {
    const tg::Tape tape;
    return sum(square((*this)())).item();
  }
};

// x^2 with the sign of its slope reversed.
struct WrongSquare {
  static constexpr auto name = "wrong_square";
  static Var forward(Var x) { return square(x); }
  static Var vjp(Var g, Var /*y*/, Var x) { return -2 * g * x; }
};

}  // namespace

TEST_CASE("the line search meets the strong Wolfe conditions from any first step") {
  const double first = GENERATE(1e-6, 0.1, 1.0, 2.99, 1e6);
  const auto f = [](double t) {
    return tg::LinePoint{t, -2 * t - std::log(3 - t), -2 + 1 / (3 - t)};
  };  // NaN past 3
  const tg::LinePoint start = f(0), found = tg::strong_wolfe(f, start, first);
  CHECK(found.value <= start.value + 1e-4 * found.step * start.slope);
  CHECK(std::abs(found.slope) <= 0.9 * std::abs(start.slope));
}

TEST_CASE("solvers find the bottom of Rosenbrock's valley") {
  const bool by_lbfgs = GENERATE(true, false);
  const tg::Dtype dtype = GENERATE(tg::f32, tg::f64);
  const double scale = GENERATE(1e-6, 1.0, 1e6);
  const Valley valley(dtype);
  const tg::SolverResult result =
      solve(by_lbfgs, {valley.x, valley.y}, [&] { return scale * valley(); });
  CAPTURE(by_lbfgs, dtype, scale, to_string(result.stop));
  CHECK(result.converged());
  CHECK(result.evaluations < 200);
  for (const Parameter& p : {valley.x, valley.y})
    CHECK(std::abs(p.value().item() - 1) < (dtype == tg::f32 ? 1e-4 : 1e-6));
}

TEST_CASE("L-BFGS solves an ill-conditioned problem of many unknowns") {
  const Tensor target = tg::Random(1).normal({20, 10}),
               exponents = tg::Random(2).uniform({20, 10}, 0, 3);
  const Parameter w(Tensor::zeros({20, 10}));
  const auto result =
      tg::lbfgs({w}, [&] { return 5 + sum(pow(10, Var(exponents)) * square(w - target)); });
  CHECK(result.converged());
  CHECK(result.iterations < 500);  // gradient descent needs thousands
  CHECK(distance(w.value(), target) < 1e-6);
}

TEST_CASE("a second run from the solution is converged too") {
  const bool by_lbfgs = GENERATE(true, false);
  const tg::Dtype dtype = GENERATE(tg::f32, tg::f64);
  tg::Random random(GENERATE(range(0, 5)));
  const Tensor x = random.normal({40, 3}), y = random.normal({40});
  const Parameter w(Tensor::zeros({3}, dtype));
  for (int run = 0; run < 2; ++run) {
    CHECK(solve(by_lbfgs, {w}, [&] { return 100 * (tanh(matmul(x, w)) - y); }).converged());
  }
}

TEST_CASE("solvers back away from NaN") {
  const Parameter x(Tensor(0.5));  // the first step of each ends below 0
  CHECK(solve(GENERATE(true, false), {x}, [&] { return log(x) + 7; }).converged());
  CHECK(x.value().item() == Approx(std::exp(-7)).epsilon(1e-7));
}

TEST_CASE("solvers say why they stopped, and leave the best point in place") {
  const bool by_lbfgs = GENERATE(true, false);
  const Valley valley;
  const Parameter& x = valley.x;
  CHECK(solve(by_lbfgs, {x}, [&] { return sqrt(x); }).stop == Stop::not_finite);
  CHECK(solve(by_lbfgs, {x}, [&] { return tg::composed<WrongSquare>(tg::Arg(x)); }).stop ==
        Stop::no_descent);
  CHECK(solve(by_lbfgs, {x}, [&] { return x + 1.2; }).stop == Stop::small_gradient);
  CHECK(x.value().item() == -1.2);

  const tg::SolverResult limited = solve(by_lbfgs, {x, valley.y}, valley, {}, 3);
  CHECK(limited.stop == Stop::max_iterations);
  CHECK(limited.iterations == 3);
  CHECK(limited.loss == Approx(valley.loss()).epsilon(1e-12));

  double latest = limited.loss;
  const auto stopped = solve(by_lbfgs, {x, valley.y}, valley, [&](std::size_t i, double loss) {
    CHECK(loss == Approx(valley.loss()).epsilon(1e-12));
    CHECK(loss < std::exchange(latest, loss));
    return i < 4;
  });
  CHECK(stopped.stop == Stop::callback);
  CHECK(stopped.iterations == 4);
  CHECK(stopped.loss == Approx(latest).epsilon(1e-12));
}

TEST_CASE("solvers skip frozen parameters, and refuse what they cannot solve") {
  const bool by_lbfgs = GENERATE(true, false);
  const Valley valley;
  valley.x.freeze();
  CHECK(solve(by_lbfgs, {valley.x, valley.y}, valley).converged());
  CHECK(valley.x.value().item() == -1.2);
  CHECK(valley.y.value().item() == Approx(1.44).epsilon(1e-7));

  CHECK_THAT(error_of([&] { solve(by_lbfgs, {valley.x}, valley); }), Has("not frozen"));
  CHECK_THAT(error_of([&] { solve(by_lbfgs, {valley.y, valley.y}, valley); }), Has("listed twice"));
  auto inside = tg::compile([&] { solve(by_lbfgs, {valley.y}, valley); });
  CHECK_THAT(error_of([&] { inside(); }), Has("inside a compiled function"));
}

TEST_CASE("solvers follow what a callback changes") {
  const Parameter x(Tensor(0.0));
  double target = 2;
  const auto retarget = [&](std::size_t, double) { return target = 5, true; };
  CHECK(solve(GENERATE(true, false), {x}, [&] { return x - target; }, retarget).converged());
  CHECK(x.value().item() == Approx(5).epsilon(1e-7));
}

TEST_CASE("a trial point that throws does not stay in the parameters") {
  const bool by_lbfgs = GENERATE(true, false);
  const Parameter x(Tensor({1}, {0.5}));
  const auto residuals = [&] { return x - 9 + gather(Tensor::zeros({1}), 0, floor(x)); };
  CHECK_THAT(error_of([&] { solve(by_lbfgs, {x}, residuals); }), Has("is not a whole number"));
  CHECK(x.value()[0] == 0.5);
}

TEST_CASE("a straight line gets the textbook's covariance") {
  // mean(x) = 1.5, sum((x - 1.5)^2) = 5; the residuals are 0.1, -0.8, 1.3, -0.6.
  const Tensor x({4}, {0, 1, 2, 3}), y({4}, {1, 3, 2, 5});
  const Parameter intercept(Tensor(0.0)), slope(Tensor::zeros({1, 1, 1, 1})), extra(Tensor(0.0));
  const auto line = [&] { return intercept + slope * x + extra - y; };
  extra.freeze();
  const auto fit = tg::levenberg_marquardt({intercept, extra, slope}, line);
  const double variance = 2.7 / 2;
  CHECK(fit.loss == Approx(2.7).epsilon(1e-12));
  CHECK(slope.value().item() == Approx(1.1).epsilon(1e-7));
  CHECK(distance(fit.covariance, Tensor({2, 2}, {0.7 * variance, -0.3 * variance, -0.3 * variance,
                                                 0.2 * variance})) < 1e-12);
  CHECK(fit.standard_errors[0].item() == Approx(std::sqrt(0.7 * variance)));
  CHECK(fit.standard_errors[1].item() == 0);
  CHECK(distance(fit.standard_errors[2], Tensor::full({1, 1, 1, 1}, std::sqrt(0.2 * variance))) <
        1e-12);

  // Two intercepts cannot be told apart.
  extra.freeze(false);
  extra.set(Tensor(3.0));
  const auto ambiguous = tg::levenberg_marquardt({intercept, extra, slope}, line);
  CHECK(ambiguous.converged());
  CHECK(ambiguous.loss == Approx(2.7).epsilon(1e-12));
  CHECK(std::isinf(ambiguous.standard_errors[0].item()));
}

TEST_CASE("a line is fitted over timestamps and years, or the solver says that it was not") {
  const bool by_lbfgs = GENERATE(true, false);
  const tg::Dtype dtype = GENERATE(tg::f32, tg::f64);
  const auto [first, step] = GENERATE(
      table<double, double>({{1.7e9, 86400}, {1.7e9, 60}, {1.7e9, 1}, {1990, 1}, {1e-12, 1e-13}}));
  const double slope = GENERATE(0.0, 1.0);
  std::vector<double> x(30), y(30);
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = first + step * static_cast<double>(i), y[i] = 20 + static_cast<double>(i);
  const Parameter a(Tensor(slope, dtype)), b(Tensor(0, dtype));
  const auto result =
      solve(by_lbfgs, {a, b}, [&] { return a * Tensor({30}, x) + b - Tensor({30}, y); });
  CAPTURE(by_lbfgs, dtype, first, step, slope, to_string(result.stop), result.loss,
          result.iterations);
  if (first / step < 1e6) CHECK(result.converged());
  if (result.converged()) CHECK(a.item() * step == Approx(1).epsilon(1e-4));
}

TEST_CASE("a plateau, a ridge and a saddle do not pass for a minimum") {
  const bool by_lbfgs = GENERATE(true, false);
  const Tensor t({4}, {1, 2, 3, 5});
  const Parameter height(Tensor(1.0)), rate(Tensor(GENERATE(60.0, 300.0)));
  const auto rise = solve(by_lbfgs, {height, rate}, [&] {
    return height * (1 - exp(-rate * t)) - 5 * (1 - exp(-0.5 * Var(t)));
  });
  CHECK((!rise.converged() || rise.loss < 1e-12));

  const Parameter x(Tensor(3.0)), y(Tensor(3.0));
  const auto ridge = tg::lbfgs({x, y}, [&] { return 10 * abs(x - y + 1e-20) + square(x + y); });
  CHECK((!ridge.converged() || ridge.loss < 1e-12));
  x.set(Tensor(0.0));
  CHECK(tg::lbfgs({x}, [&] { return square(square(x) - 1); }).loss < 1e-12);
}

TEST_CASE("a polynomial in years, a dead start and float32 do not pass for a minimum") {
  const bool by_lbfgs = GENERATE(true, false);
  const Tensor i = tg::arange(30);
  for (const int terms : {4, 5}) {
    const Parameter c(Tensor::zeros({terms}));
    const auto fit = solve(by_lbfgs, {c}, [&] {
      return matmul(pow(reshape(1990 + Var(i), {-1, 1}), tg::arange(terms)), c) -
             square(Var(i) - 15);
    });
    CAPTURE(by_lbfgs, terms, fit.loss);
    CHECK((!fit.converged() || fit.loss < 1e-6));
  }
  const Parameter a(Tensor(0.0)), b(Tensor(0.0)), unused(Tensor(1.0));
  CHECK(solve(by_lbfgs, {a, b}, [&] { return a * b - 1; }).stop == Stop::plateau);
  CHECK(solve(by_lbfgs, {a, unused}, [&] { return a - Var(i); }).converged());

  const Parameter slope(Tensor(0, tg::f32)), offset(Tensor(0, tg::f32));
  const auto line = solve(by_lbfgs, {slope, offset},
                          [&] { return slope * (1.7e9 + Var(i)) + offset - 20 - Var(i); });
  CHECK(!line.converged());
}

TEST_CASE("columns that depend on each other, and large targets, are no obstacle") {
  const bool by_lbfgs = GENERATE(true, false);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    tg::Random random(seed);
    const Tensor groups = random.uniform({60}, 0, 3), y = random.uniform({60}, 0, 1);
    const Parameter w(Tensor::zeros({3})), b(Tensor(0.0)), big(Tensor::zeros({2}));
    CAPTURE(by_lbfgs, seed);
    CHECK(solve(by_lbfgs, {w, b}, [&] {
            return matmul(one_hot(floor(Var(groups)), 3), w) + b - y;
          }).converged());
    CHECK(std::abs(b.item()) < 10);
    CHECK(solve(by_lbfgs, {big}, [&] {
            return Var(big)[0] * groups + Var(big)[1] - 1e6 * (1 + Var(groups)) - y;
          }).converged());
  }
}
