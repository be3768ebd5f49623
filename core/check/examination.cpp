#include <algorithm>
#include <numeric>
#include <queue>

#include <tapegrad/core/check/examination.hpp>

namespace tapegrad::detail {

Examination::Examination(Probe& probe, const CheckOptions& options)
    : Examination(probe, options, {}) {
  std::vector<std::size_t> kinked;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].kinks > 0) kinked.push_back(i);
  }
  if (faults.empty() && !kinked.empty()) beside_ = probe.beside(kinked);
  if (!beside_) return;
  const Examination aside(*beside_, options, kinked);
  for (const std::size_t i : kinked) {
    const CheckReport::Input& found = aside.inputs[i];
    inputs[i].checked_beside =
        inputs[i].kinks - std::min(inputs[i].kinks, found.elements - found.checked);
    inputs[i].error_vs_differences =
        std::max(inputs[i].error_vs_differences, found.error_vs_differences);
    inputs[i].has_gradient = inputs[i].has_gradient || found.has_gradient;
  }
  faults = aside.faults;
  for (CheckReport::Fault& fault : faults) fault.beside_kink = true;
}

Examination::Examination(Probe& probe, const CheckOptions& options,
                         const std::vector<std::size_t>& only)
    : probe_(probe), options_(options) {
  std::vector<Elements> agreeing;
  for (std::size_t i = 0; i < probe.point().size(); ++i) {
    const Shape& shape = probe.point()[i].shape();
    inputs.push_back(
        {.name = "",
         .shape = shape,
         .elements = shape.size(),
         .has_gradient = largest_in(probe.gradient(i)) > 16 * std::min(probe.noise(), 1e-13)});
    agreeing.emplace_back(only.empty() || std::ranges::contains(only, i) ? shape.size() : 0);
    std::ranges::iota(agreeing[i], 0);
  }
  for (;; probe.raise_order()) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      agreeing[i] = narrow(i, std::move(agreeing[i]), only.empty());
      inputs[i].checked = agreeing[i].size();
    }
    if (!faults.empty() || probe.order() == options.order) break;
  }
}

// Returns the elements that agree at the probe's order. The part that differs most is halved first.
Examination::Elements Examination::narrow(std::size_t input, Elements elements,
                                          bool can_step_aside) {
  CheckReport::Input& found = inputs[input];
  const Tensor& slopes = probe_.gradient(input);
  Elements agreeing;
  struct Part {
    std::span<const std::uint32_t> elements;
    Probe::Judgement verdict;
    auto urgency() const {
      return std::pair(verdict.kind == Verdict::differs ? verdict.error : 0, elements.size());
    }
    bool operator<(const Part& other) const { return urgency() < other.urgency(); }
  };
  std::priority_queue<Part> doubtful;
  const auto judge = [&](std::span<const std::uint32_t> some) {
    if (some.empty()) return;
    Probe::Judgement verdict = probe_.judge(input, some);
    if (probe_.order() == 1 && some.size() == 1 &&
        std::isnan(slopes[some[0]])) {  // which no kink excuses
      if (verdict.kind == Verdict::kink) verdict.slope = NAN;
      verdict.kind = Verdict::differs, verdict.error = HUGE_VAL;
    }
    if (verdict.kind != Verdict::agrees) return doubtful.push({some, verdict});
    agreeing.append_range(some);
    found.error_vs_differences = std::max(found.error_vs_differences, verdict.error);
  };
  // A slope that is not finite would spoil the others' sum.
  const auto odd = std::ranges::stable_partition(
      elements, [&](std::size_t i) { return std::isfinite(slopes[i]); });
  std::ranges::stable_partition(odd, [&](std::size_t i) { return std::isnan(slopes[i]); });
  judge({elements.begin(), odd.begin()});
  for (std::size_t i = 0; i < odd.size(); ++i)
    i < options_.samples ? judge({&odd[static_cast<std::ptrdiff_t>(i)], 1}) : void(++found.kinks);

  bool has_fault = false;
  for (std::size_t halvings = 0; !doubtful.empty();) {
    const auto [some, verdict] = doubtful.top();
    doubtful.pop();
    const bool differs = verdict.kind == Verdict::differs, is_kink = verdict.kind == Verdict::kink;
    if (differs && has_fault) continue;
    const bool is_left_aside = is_kink && can_step_aside && some.size() > options_.samples;
    if (some.size() > 1 &&
        (differs || (!has_fault && !is_left_aside && halvings++ < options_.samples))) {
      judge(some.first(some.size() / 2));
      judge(some.subspan(some.size() / 2));
    } else if (differs) {
      const double slope = slopes[some[0]];
      faults.push_back({input, some[0], probe_.order(), slope, {}});
      if (!std::isnan(verdict.slope)) faults.back().differences = verdict.slope;
      found.error_vs_differences = std::max(found.error_vs_differences, verdict.error);
      has_fault = true;
    } else {
      (is_kink ? found.kinks : found.lost_in_rounding) += some.size();
    }
  }
  return agreeing;
}

}  // namespace tapegrad::detail
