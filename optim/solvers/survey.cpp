#include <algorithm>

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
    if (!all_finite(change)) continue;
    for (std::size_t i = 0; i < x.size(); ++i)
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

// Whether no unknown's effect is nearly that of the others together, by elimination.
bool are_independent(std::vector<Vector> curvatures) {
  const std::vector<Vector> before = curvatures;
  for (std::size_t k = 0; k < curvatures.size(); ++k) {
    if (before[k][k] == 0) continue;
    if (!(curvatures[k][k] / before[k][k] > 1e-8)) return false;
    for (std::size_t i = k + 1; i < curvatures.size(); ++i)
      curvatures[i] = plus(curvatures[i], -curvatures[i][k] / curvatures[k][k], curvatures[k]);
  }
  return true;
}

}  // namespace

Survey survey_around(const Point& here, const Unknowns& unknowns,
                     FunctionRef<Point(Vector)> evaluate) {
  const std::size_t count = here.x.size(), run = (count + 31) / 32, runs = (count + run - 1) / run;
  const auto lengths_of_runs = [&](const Vector& all) {
    Vector lengths(runs);
    for (std::size_t i = 0; i < count; ++i) lengths[i / run] = std::hypot(lengths[i / run], all[i]);
    return lengths;
  };
  const Vector slopes = lengths_of_runs(here.gradient), sizes = lengths_of_runs(here.x),
               noises = lengths_of_runs(gradient_noise(here, evaluate));
  Vector downhill(count);  // or with no slope at all, back towards zero
  for (std::size_t i = 0; i < count; ++i) {
    const double slope = slopes[i / run], size = sizes[i / run];
    downhill[i] = slope > 0 ? -here.gradient[i] / slope : size > 0 ? -here.x[i] / size : 1;
  }

  Survey survey{0, false, Vector(count), here};
  std::vector<Vector> curvatures(runs, Vector(runs));
  double within_noise = 0;  // the gain that rounding errors in the gradient could hide
  for (std::size_t k = 0; k < runs; ++k) {
    const std::size_t first = k * run, end = std::min(first + run, count);
    Vector direction(count);
    bool is_used = false, is_flat = true;
    for (std::size_t i = first; i < end; ++i)
      direction[i] = downhill[i], is_used |= unknowns.is_used(i);
    double lowest = here.loss;
    Point latest;
    const auto along = [&](double step) {
      latest = evaluate(plus(here.x, step, direction));
      if (all_finite(latest.gradient) && latest.loss < survey.lowest.loss) survey.lowest = latest;
      if (!is_level(latest.loss, here.loss)) lowest = std::min(lowest, latest.loss);
      const LinePoint point{step, latest.loss, dot(latest.gradient, direction)};
      is_flat = is_flat && point.slope <= 0 && is_level(point.value, here.loss);
      return point;
    };
    const double slope = slopes[k], unit = sizes[k] > 0 ? sizes[k] : 1;
    const double distance =
        distance_to_turn(along, {0, here.loss, -slope}, 1e-6 * unit, slope > 0 ? 1e300 : unit);
    survey.is_flat = survey.is_flat || (is_used && is_flat && slope == 0);
    if (slope == 0 || slope > noises[k])
      survey.gain = std::max({survey.gain, slope * distance / 2, here.loss - lowest});
    // From one more step, as a gradient that is only noise says nothing of the curvature.
    const double step = std::max(distance, 1e-6 * unit), scale = step / (along(step).slope + slope);
    for (std::size_t i = 0; i < count; ++i)
      curvatures[k][i / run] += (latest.gradient[i] - here.gradient[i]) * downhill[i] / step;
    std::fill(&survey.scales[first], survey.scales.data() + end,
              std::isnormal(scale) ? std::abs(scale) : unit * unit);
    within_noise += survey.scales[first] * noises[k] * noises[k];
  }
  // Unknowns that stand in for each other form a valley, which can hide far more than any one
  // shows.
  if (std::abs(here.loss) > 1e6 * within_noise && !are_independent(curvatures))
    survey.gain = std::max(survey.gain, within_noise);
  return survey;
}

}  // namespace tapegrad::detail
