#include <algorithm>
#include <cmath>

#include <tapegrad/core/check/anomaly.hpp>
#include <tapegrad/core/op.hpp>

namespace tapegrad {

void DetectAnomaly::recorded(Handle handle, Site site) {
  const Var node = handle;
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
