// Newton's step is -H^-1 g. L-BFGS estimates it from how the last few steps changed the gradient.
#include <algorithm>
#include <cmath>
#include <deque>

#include <tapegrad/core/sweep.hpp>
#include <tapegrad/optim/solvers/lbfgs.hpp>
#include <tapegrad/optim/solvers/line_search.hpp>

namespace tapegrad {
namespace {

using detail::dot;
using detail::Vector;

double length(const Vector& x) { return std::sqrt(dot(x, x)); }

// x + scale * y.
Vector plus(Vector x, double scale, const Vector& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += scale * y[i];
  return x;
}

struct Point {
  Vector x, gradient;
  double loss;

  // The loss comes after the gradient's elements.
  Point(Vector at, Vector results)
      : x(std::move(at)), gradient(std::move(results)), loss(gradient.back()) {
    gradient.pop_back();
  }
};

// A step s, and the change y that it made to the gradient.
struct Change {
  Vector s, y;
  double curvature = dot(s, y);
};

// The two-loop recursion, over changes from the newest to the oldest. With none, the direction is
// downhill and of length 1.
Vector direction_from(const std::deque<Change>& changes, Vector gradient) {
  Vector alpha(changes.size()), q = std::move(gradient);
  for (std::size_t i = 0; i < changes.size(); ++i) {
    alpha[i] = dot(changes[i].s, q) / changes[i].curvature;
    q = plus(std::move(q), -alpha[i], changes[i].y);
  }
  const double scale =
      changes.empty() ? 1 / length(q) : changes[0].curvature / dot(changes[0].y, changes[0].y);
  for (double& element : q) element *= -scale;
  for (std::size_t i = changes.size(); i-- > 0;) {
    const double beta = dot(changes[i].y, q) / changes[i].curvature;
    q = plus(std::move(q), -alpha[i] - beta, changes[i].s);
  }
  return q;
}

}  // namespace

SolverResult lbfgs(const std::vector<Parameter>& parameters, const std::function<Var()>& loss,
                   const LbfgsOptions& options) {
  if (options.history == 0) fail("lbfgs: the history is 0, and must be 1 or more");
  const detail::Unknowns unknowns("lbfgs", parameters);
  detail::Replayed evaluate(unknowns, [&] {
    const Var value = loss();
    std::vector<Var> results = grad(value, unknowns.parameters());
    results.push_back(value);
    return results;
  });
  SolverResult result{.evaluations = 1};
  Point here(unknowns.get(), evaluate());
  const double tolerance = options.tolerance * std::min(1.0, length(here.gradient));
  std::deque<Change> changes;

  // Whether the latest search began too near the lowest point of its line to do better. A step of
  // h changes the loss by h^2 there, so only half of the digits are in reach.
  bool is_close = false;
  const double reach = std::sqrt(unknowns.epsilon());

  const auto search = [&]() -> std::optional<Point> {
    const Vector direction = direction_from(changes, here.gradient);
    const LinePoint start{0, here.loss, dot(here.gradient, direction)};
    std::optional<Point> trial;
    double latest = 0, lowest = NAN;  // the second by the secant through the first finite slope
    const auto along = [&](double step) {
      const Vector x = plus(here.x, step, direction);
      trial.emplace(x, evaluate.at(x));
      ++result.evaluations;
      const double slope = dot(trial->gradient, direction);
      if (std::isnan(lowest) && std::isfinite(slope)) lowest = step / (1 - slope / start.slope);
      return LinePoint{latest = step, trial->loss, slope};
    };
    const double step = strong_wolfe(along, start, 1).step;
    is_close = lowest > 0 && (-start.slope * lowest <= reach * std::abs(here.loss) ||
                              lowest * length(direction) <= reach * length(here.x));
    if (step == 0) return {};
    if (step != latest) along(step);
    return trial;
  };

  const auto iterate = [&]() -> std::optional<Stop> {
    if (!std::isfinite(here.loss) || !detail::all_finite(here.gradient)) return Stop::not_finite;
    if (length(here.gradient) <= tolerance) return Stop::small_gradient;
    if (result.iterations == options.max_iterations) return Stop::max_iterations;

    std::optional<Point> next = search();
    if (!next && !changes.empty()) {  // the estimate may be at fault, so start afresh
      changes.clear();
      next = search();
    }
    if (!next) return is_close ? Stop::rounding : Stop::no_descent;

    Change change{plus(next->x, -1, here.x), plus(next->gradient, -1, here.gradient)};
    if (change.curvature > 0) changes.push_front(std::move(change));
    if (changes.size() > options.history) changes.pop_back();
    here = std::move(*next);
    unknowns.set(here.x);
    ++result.iterations;

    if (!options.callback) return {};
    if (!options.callback(result.iterations, here.loss)) return Stop::callback;
    evaluate.record_again();
    here = Point(unknowns.get(), evaluate());
    ++result.evaluations;
    return {};
  };

  std::optional<Stop> stop;
  while (!stop) stop = iterate();
  result.stop = *stop;
  result.loss = here.loss;
  return result;
}

}  // namespace tapegrad
