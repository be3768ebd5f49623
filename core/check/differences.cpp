// The central difference D(h) = (f(x + h) - f(x - h)) / 2h is off by c h^2, so (16 D(h/4) - D(h))
// / 15 is off by h^4 only. No one step suits every function, so h shrinks until that estimate meets
// the claim. If it never does, the claim is wrong only if the estimates agree with each other.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <tapegrad/core/check/differences.hpp>

namespace tapegrad::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Step {
  double h;
  double central, bend;  // the mean of the right and left slopes, and their difference
  double slope = 0;      // extrapolated from this step and the one before
  double doubt = infinity;
};

// An estimate is as doubtful as it is far from the next. Rounding grows as 1 / h, so scatter among
// smaller steps counts against larger ones in that proportion.
const Step& most_certain(std::vector<Step>& steps, double noise) {
  double scatter = 0;
  for (std::size_t i = steps.size() - 1; i-- > 1;) {
    scatter = std::max(scatter, std::abs(steps[i].slope - steps[i + 1].slope) * steps[i].h);
    steps[i].doubt = (scatter + noise) / steps[i].h;
    if (i > 1) steps[i].doubt += std::abs(steps[i].slope - steps[i - 1].slope) / 16;
  }
  return *std::ranges::min_element(steps, {}, &Step::doubt);
}

}  // namespace

double relative_error(double a, double b, double negligible) {
  if (a == b) return 0;
  const double error = std::abs(a - b) / std::max({std::abs(a), std::abs(b), negligible});
  return std::isnan(error) ? infinity : error;
}

Verdict judge(FunctionRef<double(double)> f, const Claim& claim) {
  const double x = claim.x, size = std::abs(x);
  if (!std::isfinite(x)) return {Verdict::kink};
  const double largest = std::ldexp(0x1p-9, std::ilogb(std::max(size, 1.0)));
  const double smallest = std::max(1e-9 * std::clamp(x == 0 ? 1 : size, 1e-15, 1.0), 1e-13 * size);
  const double negligible =
      std::max(claim.negligible, std::min(claim.noise / largest, 1e-10) / claim.tolerance);
  const auto verdict = [&](Verdict::Kind kind, double slope) {
    return Verdict{kind, slope, relative_error(claim.slope, slope, negligible)};
  };

  std::vector<Step> steps;
  for (int quarterings = 0; std::ldexp(largest, -2 * quarterings) >= smallest; ++quarterings) {
    const double h = std::ldexp(largest, -2 * quarterings);
    const double right = (f(x + h) - claim.value) / h, left = (claim.value - f(x - h)) / h;
    if (!std::isfinite(right - left)) {
      steps.clear();
      continue;
    }
    if (right == 0 && left == 0) {  // flat, or moving by less than the last digit
      if (const Verdict flat = verdict(Verdict::agrees, 0); flat.error <= claim.tolerance) {
        return flat;
      }
      if (!steps.empty()) break;
      const double reach = x == 0 ? h : std::min(h, size);
      const bool hidden = std::abs(claim.slope) * reach < 16 * claim.noise;
      return verdict(hidden ? Verdict::rounding : Verdict::differs, 0);
    }
    Step step{h, (right + left) / 2, right - left};
    if (!steps.empty()) {
      step.slope = (16 * step.central - steps.back().central) / 15;
      const Verdict close = verdict(Verdict::agrees, step.slope);
      if (close.error <= claim.tolerance) return close;
    }
    steps.push_back(step);
  }
  if (steps.empty()) return {Verdict::kink};  // the edge of the domain
  if (steps.size() < 3) return {Verdict::rounding};

  // Across a step in f, the change does not shrink with h.
  const auto change = [](const Step& s) { return (std::abs(s.central) + std::abs(s.bend)) * s.h; };
  if (change(steps.back()) > std::max(0.4 * change(steps.end()[-2]), 1000 * claim.noise)) {
    return {Verdict::kink};
  }
  // At a corner, the difference between the two sides' slopes does not.
  const Step& best = most_certain(steps, claim.noise);
  const double gap = std::abs(claim.slope - best.slope);
  const double corner = std::abs(4 * (&best + 1)->bend - best.bend) / 3;
  if (corner > 30 * best.doubt && !(corner < 0.1 * gap)) return {Verdict::kink};
  return verdict(gap <= 16 * best.doubt ? Verdict::rounding : Verdict::differs, best.slope);
}

}  // namespace tapegrad::detail
