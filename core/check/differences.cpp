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

// The part of the difference between the two sides' slopes that does not shrink with h.
double corner_between(const Step& longer, const Step& shorter) {
  return std::abs(4 * shorter.bend - longer.bend) / 3;
}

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
  constexpr double longest = 0x1p-9;
  const double allowed =
      std::max(claim.tolerance * claim.unit, std::min(claim.noise / longest, 1e-10));
  const auto meets = [&](double slope) { return std::abs(slope - claim.slope) <= allowed; };

  std::vector<Step> steps;
  for (int quarterings = 0; std::ldexp(longest, -2 * quarterings) >= claim.shortest_step;
       ++quarterings) {
    const double h = std::ldexp(longest, -2 * quarterings);
    const double right = (f(h) - claim.value) / h, left = (claim.value - f(-h)) / h;
    if (!std::isfinite(right - left)) {
      steps.clear();
      continue;
    }
    if (right == 0 && left == 0) {  // flat, or moving by less than the last digit
      if (meets(0)) return {Verdict::agrees};
      if (!steps.empty()) break;
      const double doubt = 16 * claim.noise / std::min(h, 1e9 * claim.shortest_step);
      return {std::abs(claim.slope) < doubt ? Verdict::rounding : Verdict::differs, 0, doubt};
    }
    Step step{h, (right + left) / 2, right - left};
    if (!steps.empty()) {
      step.slope = (16 * step.central - steps.back().central) / 15;
      if (meets(step.slope)) return {Verdict::agrees, step.slope};
    }
    if (!claim.is_final && steps.size() > 1) {
      const double gap = std::abs(step.slope - claim.slope),
                   scatter = std::abs(step.slope - steps.back().slope);
      if (scatter + corner_between(steps.back(), step) + claim.noise / h < 0.01 * gap)
        return {Verdict::differs, step.slope};
    }
    steps.push_back(step);
  }
  if (steps.empty()) return {Verdict::kink};  // the edge of the domain
  if (steps.size() < 3) return {Verdict::rounding, 0, infinity};

  // Across a step in f, the change does not shrink with h.
  const auto change = [](const Step& s) { return (std::abs(s.central) + std::abs(s.bend)) * s.h; };
  if (change(steps.back()) > std::max(0.4 * change(steps.end()[-2]), 1000 * claim.noise)) {
    return {Verdict::kink};
  }
  const Step& best = most_certain(steps, claim.noise);
  const double gap = std::abs(claim.slope - best.slope);
  const double corner = corner_between(best, (&best)[1]);
  if (corner > 30 * best.doubt && !(corner < 0.1 * gap)) return {Verdict::kink};
  // A fine staircase looks like a slope, until the steps are finer still.
  if (std::abs(steps.back().central - claim.slope) + 16 * claim.noise / steps.back().h < 0.01 * gap)
    return {Verdict::kink};
  return {gap <= 16 * best.doubt ? Verdict::rounding : Verdict::differs, best.slope,
          16 * best.doubt};
}

}  // namespace tapegrad::detail
