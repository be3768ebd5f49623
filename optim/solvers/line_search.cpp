// Nocedal and Wright, Numerical Optimization, section 3.5: lengthen the step until a minimum is
// bracketed, then narrow the bracket.
#include <algorithm>
#include <cmath>
#include <optional>

#include <tapegrad/optim/solvers/line_search.hpp>

namespace tapegrad {
namespace {

// The minimum of the cubic through both points, kept away from the ends.
double step_between(const LinePoint& best, const LinePoint& other) {
  const double width = other.step - best.step;
  const double d1 = best.slope + other.slope - 3 * (other.value - best.value) / width;
  const double d2 = std::copysign(std::sqrt(d1 * d1 - best.slope * other.slope), width);
  const double fraction = 1 - (other.slope + d2 - d1) / (other.slope - best.slope + 2 * d2);
  return best.step + width * (std::isfinite(fraction) ? std::clamp(fraction, 0.1, 0.9) : 0.25);
}

}  // namespace

LinePoint strong_wolfe(FunctionRef<LinePoint(double step)> evaluate, LinePoint start, double step) {
  constexpr double least_decrease = 1e-4, most_slope = 0.9;
  constexpr int most_evaluations = 40;
  LinePoint best = start;
  std::optional<LinePoint> other;  // a minimum lies between it and `best`
  for (int i = 0; i < most_evaluations && step != best.step; ++i) {
    const LinePoint point = evaluate(step);
    const bool lower = is_level(point.value, start.value)
                           ? point.slope <= -most_slope * start.slope
                           : point.value < best.value &&
                                 point.value <= start.value + least_decrease * step * start.slope;
    if (lower && std::isfinite(point.value) && std::isfinite(point.slope)) {
      if (std::abs(point.slope) <= -most_slope * start.slope) return point;
      if (point.slope * (step - best.step) > 0) other = best;
      best = point;
    } else {
      other = point;
    }
    step = other ? step_between(best, *other) : 4 * step;
  }
  return best.value < start.value ? best : start;
}

}  // namespace tapegrad
