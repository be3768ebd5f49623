#include <algorithm>
#include <numeric>

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/optim/solvers/line_search.hpp>
#include <tapegrad/optim/solvers/survey.hpp>

namespace tapegrad::detail {
namespace {

// How far each element of the gradient moves when every unknown is off in its last two digits. It
// is scaled down from larger moves, so that the jump at a kink does not pass for rounding.
Vector gradient_noise(const Point& here, FunctionRef<Point(Vector)> evaluate) {
  Random random(0);
  Vector noise(here.x.size());
  for (int trial = 0; trial < 3; ++trial) {
    Vector x = here.x;
    for (double& each : x) each *= 1 + random.uniform(-1e-7, 1e-7);
    const Vector change = plus(evaluate(x).gradient, -1, here.gradient);
    for (std::size_t i = 0; i < x.size() && all_finite(change); ++i)
      noise[i] = std::max(noise[i], 1e-7 * std::abs(change[i]));
  }
  return noise;
}

// Goes along a line, in growing steps from `step` up to `limit`, until the loss turns upwards.
// Returns the distance to the turn. While the slope only gets steeper, as at the edge of a plateau,
// a dip may have been stepped over, so it is looked for by halving.
double distance_to_turn(FunctionRef<LinePoint(double)> along, LinePoint start, double step,
                        double limit) {
  LinePoint low = start, high{HUGE_VAL, 0, 0};
  for (int i = 0; i < 64 && low.step < limit; ++i) {
    const LinePoint next = along(std::min(step, limit));
    (next.slope <= 0 && (next.value <= start.value || is_level(next.value, start.value)) ? low
                                                                                         : high) =
        next;
    const bool is_bowl = low.step == 0 || low.slope > start.slope;
    if (std::isfinite(high.step) && (is_bowl || !is_level(low.value, start.value))) break;
    step = std::isinf(high.step) ? 8 * step : (low.step + high.step) / 2;
  }
  if (std::isinf(high.step)) return low.step;
  const bool has_turned = high.slope > 0 && std::isfinite(high.slope);
  return has_turned ? std::lerp(low.step, high.step, low.slope / (low.slope - high.slope))
                    : high.step;
}

}  // namespace

Survey survey_around(const Point& here, FunctionRef<Point(Vector)> evaluate) {
  const std::size_t count = here.x.size(), run = (count + 31) / 32;
  const Vector noise = gradient_noise(here, evaluate);
  Survey survey{0, Vector(count), here};
  for (std::size_t first = 0; first < count; first += run) {
    const std::size_t end = std::min(first + run, count);
    const auto part = [&](const Vector& all) { return std::span(all).subspan(first, end - first); };
    const auto size_of_part = [&](const Vector& all) {
      return std::accumulate(part(all).begin(), part(all).end(), 0.0,
                             [](double a, double b) { return std::hypot(a, b); });
    };
    const double slope = size_of_part(here.gradient), size = size_of_part(here.x);
    // Downhill; or with no slope at all, back towards zero.
    Vector direction(count);
    for (std::size_t i = first; i < end; ++i)
      direction[i] = slope > 0 ? -here.gradient[i] / slope : size > 0 ? -here.x[i] / size : 1;
    double lowest = here.loss;
    const auto along = [&](double step) {
      const Point point = evaluate(plus(here.x, step, direction));
      if (all_finite(point.gradient) && point.loss < survey.lowest.loss) survey.lowest = point;
      if (!is_level(point.loss, here.loss)) lowest = std::min(lowest, point.loss);
      return LinePoint{step, point.loss, dot(point.gradient, direction)};
    };
    const double unit = size > 0 ? size : 1;
    const double distance =
        distance_to_turn(along, {0, here.loss, -slope}, 1e-6 * unit, slope > 0 ? 1e300 : unit);
    if (slope == 0 || slope > size_of_part(noise))
      survey.gain = std::max({survey.gain, slope * distance / 2, here.loss - lowest});
    // From one more step, as a gradient that is only noise says nothing of the curvature.
    const double step = std::max(distance, 1e-6 * unit), scale = step / (along(step).slope + slope);
    std::fill(&survey.scales[first], survey.scales.data() + end,
              std::isnormal(scale) ? std::abs(scale) : unit * unit);
  }
  return survey;
}

}  // namespace tapegrad::detail
