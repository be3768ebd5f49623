#include <algorithm>
#include <cmath>

#include <tapegrad/core/op.hpp>
#include <tapegrad/core/recording/observer.hpp>

namespace tapegrad {

Observer::Observer() : outer_(std::exchange(innermost_, this)) {
  for (Recording* tape = detail::innermost; tape; tape = tape->outer)
    tape->plain_serial = not_plain;
}

Observer::~Observer() {
  Observer** link = &innermost_;
  while (*link && *link != this) link = &(*link)->outer_;
  if (*link) *link = outer_;
}

void Observer::announce(Var node, Site site) {
  for (Observer* each = innermost_; each; each = each->outer_) each->recorded(node, site);
}

void Observer::announce(Var node, std::string_view name) {
  for (Observer* each = innermost_; each; each = each->outer_) each->named(node, name);
}

bool Observer::any_needs_values() {
  const Observer* each = innermost_;
  while (each && !each->needs_values()) each = each->outer_;
  return each != nullptr;
}

Provenance::Origin& Provenance::slot(Var node) {
  if (node.index() == 0 && by_tape_.size() > 64) {  // forget the tapes that have ended
    std::erase_if(by_tape_, [](const auto& entry) { return !detail::live_tape(entry.first); });
  }
  auto& origins = by_tape_[node.serial()];
  if (origins.size() <= node.index()) origins.resize(node.index() + 1);
  return origins[node.index()];
}

const Provenance::Origin& Provenance::of(Var node) const {
  static const Origin unknown;
  const auto tape = by_tape_.find(node.serial());
  if (tape == by_tape_.end() || node.index() >= tape->second.size()) return unknown;
  return tape->second[node.index()];
}

void Provenance::recorded(Var node, Site site) {
  slot(node) = {.site = site, .rule_of = current_tape().differentiating};
}

void Provenance::named(Var node, std::string_view name) { slot(node).name = name; }

void DetectAnomaly::recorded(Var node, Site site) {
  Provenance::recorded(node, site);
  if (current_tape().shapes_only) return;
  // 0 for finite numbers, 1 for infinity, 2 for NaN. An anomaly is a step up this scale.
  const auto severity = [](double x) { return std::isnan(x) ? 2 : std::isinf(x) ? 1 : 0; };
  const std::vector<double> values = node.value().to_vector();
  if (std::ranges::all_of(values, [](double x) { return std::isfinite(x); })) return;

  // What each element inherits: from its own position where that is known, else from anywhere.
  std::vector<int> inherited(values.size(), node.input_count() == 0);  // constants may be infinite
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    const Tensor input = node.input(i).value();
    const bool lines_up = node.op().kind == Kind::elementwise && input.size() == values.size();
    int anywhere = 0;
    for (const double x : input.to_vector()) anywhere = std::max(anywhere, severity(x));
    for (std::size_t j = 0; j < values.size(); ++j) {
      inherited[j] = std::max(inherited[j], lines_up ? severity(input[j]) : anywhere);
    }
  }
  std::size_t first = 0;
  while (first < values.size() && severity(values[first]) <= inherited[first]) ++first;
  if (first == values.size()) return;

  std::string inputs;
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    const Tensor input = node.input(i).value();
    inputs += fmt::format("\n  input {}, shape {}: {}", i, input.shape(), input);
  }
  std::string pass = "the forward pass";
  for (Var forward = of(node).rule_of; forward.is_recorded(); forward = of(forward).rule_of) {
    pass = fmt::format("the backward pass of {}", forward.op().name);
    site = of(forward).site;  // at higher orders, the user's line is several rules back
  }
  fail<RunError>("{} made {} at element {} in {}{}{}", node.op().name,
                 std::isnan(values[first]) ? "NaN" : fmt::format("{}", values[first]), first, pass,
                 site.line() ? fmt::format(" (at {}:{})", site.file_name(), site.line()) : "",
                 inputs);
}

}  // namespace tapegrad
