// Newton's step is -H^-1 g. L-BFGS estimates it from how the last few steps changed the gradient.
#include <algorithm>
#include <deque>

#include <tapegrad/optim/solvers/lbfgs.hpp>
#include <tapegrad/optim/solvers/line_search.hpp>
#include <tapegrad/optim/solvers/survey.hpp>

namespace tapegrad {
namespace detail {
namespace {

// A step s, and the change y that it made to the gradient.
struct Change {
  Vector s, y;
  double curvature = dot(s, y);
};

// The two-loop recursion, over changes from the newest to the oldest. Its first guess at H^-1 is
// diagonal: the scales, if they are known. With nothing known, the direction has length 1.
Vector direction_from(const std::deque<Change>& changes, const Vector& scales, Vector q) {
  const auto scaled = [&](Vector v) {
    for (std::size_t i = 0; i < scales.size(); ++i) v[i] *= scales[i];
    return v;
  };
  Vector alpha(changes.size());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    alpha[i] = dot(changes[i].s, q) / changes[i].curvature;
    q = plus(std::move(q), -alpha[i], changes[i].y);
  }
  const double factor = !changes.empty()
                            ? changes[0].curvature / dot(changes[0].y, scaled(changes[0].y))
                        : scales.empty() ? 1 / length(q)
                                         : 1;
  q = plus(Vector(q.size()), -factor, scaled(q));
  for (std::size_t i = changes.size(); i-- > 0;) {
    const double beta = dot(changes[i].y, q) / changes[i].curvature;
    q = plus(std::move(q), -alpha[i] - beta, changes[i].s);
  }
  return q;
}

class Lbfgs {
 public:
  Lbfgs(const std::vector<Parameter>& parameters, const std::function<Var()>& loss,
        const LbfgsOptions& options)
      : unknowns_("lbfgs", parameters), loss_(loss), options_(options) {}

  SolverResult run() {
    std::optional<Stop> stop;
    while (!stop) stop = iterate();
    result_.stop = *stop;
    result_.loss = here_.loss;
    unknowns_.finish(result_, first_loss_, here_.x, [&](const Vector& x) { return at(x).loss; });
    return result_;
  }

 private:
  Point at(Vector x) {
    const auto function = [&] {
      const Var value = loss_();
      std::vector<Var> results = unknowns_.gradients(value);
      results.push_back(value);
      return results;
    };
    Vector values = ++result_.evaluations == 1
                        ? unknowns_.evaluate(replay_, x, function)
                        : unknowns_.try_point(replay_, x, function, x.size() + 1);
    const double loss = values.back();
    values.pop_back();
    return {std::move(x), std::move(values), loss};
  }

  std::optional<Point> search() {
    const Vector direction = direction_from(changes_, scales_, here_.gradient);
    const LinePoint start{0, here_.loss, dot(here_.gradient, direction)};
    if (!(start.slope < 0)) return {};
    std::optional<Point> trial;
    double latest = 0;
    const auto along = [&](double step) {
      trial = at(plus(here_.x, step, direction));
      return LinePoint{latest = step, trial->loss, dot(trial->gradient, direction)};
    };
    const double step = strong_wolfe(along, start, 1).step;
    if (step == 0) return {};
    if (step != latest) along(step);
    return trial;
  }

  // Stops if nothing is left to gain, or if nothing has been gained since the last survey.
  std::optional<Stop> take_stock(bool is_stuck) {
    const Survey survey =
        survey_around(here_, unknowns_, [&](Vector x) { return at(std::move(x)); });
    const bool is_short = length(here_.gradient) <= tolerance_;
    const double size = std::max(std::abs(here_.loss), std::min(1.0, first_loss_ - here_.loss));
    if (survey.gain <= size * std::max(is_short ? std::pow(options_.tolerance, 2) : 0, 1e-22))
      return survey.is_flat && std::abs(here_.loss) > 1e-16 * size ? Stop::plateau
             : is_short                                            ? Stop::small_gradient
                                                                   : Stop::rounding;
    const bool has_gained =
        survey.gain < surveyed_.gain / 2 || !is_level(survey.lowest.loss, surveyed_.loss);
    if (is_stuck && !has_gained) return Stop::no_descent;
    if (result_.iterations == options_.max_iterations) return Stop::max_iterations;
    surveyed_ = {survey.gain, survey.lowest.loss};
    scales_ = survey.scales;
    if (is_short) survey_below_ = length(here_.gradient) / 10;
    if (is_stuck) changes_.clear();
    idle_steps_ = 0;
    if (survey.lowest.loss < here_.loss) return move_to(survey.lowest);
    return is_stuck && std::exchange(was_stuck_, true) ? Stop::no_descent : std::optional<Stop>();
  }

  std::optional<Stop> move_to(Point next) {
    Change change{plus(next.x, -1, here_.x), plus(next.gradient, -1, here_.gradient)};
    if (change.curvature > 0) changes_.push_front(std::move(change));
    if (changes_.size() > options_.history) changes_.pop_back();
    const double slope = length(next.gradient);
    if (!is_level(next.loss, here_.loss) || slope < slope_at_progress_ / 2) {
      slope_at_progress_ = slope, idle_steps_ = 0;
    } else {
      ++idle_steps_;
    }
    was_stuck_ = false;
    here_ = std::move(next);
    unknowns_.set(here_.x);
    ++result_.iterations;
    result_.loss = here_.loss;
    if (!options_.callback) return {};
    const bool go_on = unknowns_.call_back(options_.callback, result_, here_.x);
    here_ = at(here_.x);
    return go_on ? std::optional<Stop>() : Stop::callback;
  }

  std::optional<Stop> iterate() {
    if (!std::isfinite(here_.loss) || !all_finite(here_.gradient)) return Stop::not_finite;
    const bool is_stuck = idle_steps_ >= 40;
    if (is_stuck || length(here_.gradient) < survey_below_) return take_stock(is_stuck);
    if (result_.iterations == options_.max_iterations) return Stop::max_iterations;
    std::optional<Point> next = search();
    return next ? move_to(std::move(*next)) : take_stock(true);
  }

  const Unknowns unknowns_;
  const std::function<Var()>& loss_;
  const LbfgsOptions& options_;
  Replay replay_;
  SolverResult result_;
  Point here_ = at(unknowns_.get());
  const double first_loss_ = here_.loss,
               tolerance_ = options_.tolerance * std::min(1.0, length(here_.gradient));
  std::deque<Change> changes_;
  Vector scales_;

  double survey_below_ = tolerance_;  // the gradient's length
  struct {
    double gain = HUGE_VAL, loss = 0;
  } surveyed_;
  double slope_at_progress_ = HUGE_VAL;
  std::size_t idle_steps_ = 0;  // since the loss or the gradient last fell
  bool was_stuck_ = false;      // at this very point
};

}  // namespace
}  // namespace detail

SolverResult lbfgs(const std::vector<Parameter>& parameters, const std::function<Var()>& loss,
                   const LbfgsOptions& options) {
  if (options.history == 0) fail("lbfgs: the history is 0, and must be 1 or more");
  return detail::Lbfgs(parameters, loss, options).run();
}

}  // namespace tapegrad
