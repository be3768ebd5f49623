#include <algorithm>
#include <cmath>
#include <ostream>

#include <tapegrad/core/check/check.hpp>

namespace tapegrad {
namespace {

// "[1, 2]" for element 5 of shape [2, 3].
std::string position_in(const Shape& shape, std::size_t element) {
  std::string text;
  for (std::size_t axis = shape.rank(); axis-- > 0; element /= shape[axis]) {
    text.insert(0, fmt::format("{}{}", axis == 0 ? "[" : ", ", element % shape[axis]));
  }
  return text.empty() ? text : text + "]";
}

std::string values_of(const CheckReport::Fault& fault) {
  std::string text = fmt::format("tape {:.9g}", fault.tape);
  if (fault.differences) text += fmt::format(", differences {:.9g}", *fault.differences);
  if (fault.hand) text += fmt::format(", by hand {:.9g}", *fault.hand);
  const double ratio =
      fault.hand ? *fault.hand / fault.tape : fault.tape / fault.differences.value_or(0);
  if (std::isnormal(ratio)) text += fmt::format(" (off by a factor of {:.6g})", ratio);
  return fault.beside_kink ? text + ", a small step aside from a kink" : text;
}

// "ok" is for what was judged, and nothing else.
std::string result_of(const CheckReport::Input& input) {
  if (!input.passed) return "FAILED";
  std::string text = !input.is_tested()                ? "not tested"
                     : input.checked == input.elements ? "ok"
                                                       : "partly tested";
  if (!input.has_gradient) text += ", its gradient is all zero";
  if (input.kinks > 0)
    text += fmt::format(", {} at or near a kink ({} agree beside it)", input.kinks,
                        input.checked_beside);
  if (input.lost_in_rounding > 0)
    text += fmt::format(", {} lost in rounding", input.lost_in_rounding);
  return text;
}

std::string blame(const CheckReport::Culprit& culprit) {
  const CheckReport::Fault& fault = culprit.fault;
  const std::string op =
      fmt::format("{} (at {}:{})", culprit.op, culprit.site.file_name(), culprit.site.line());
  if (culprit.mode.empty()) {
    return fmt::format(
        "The rule of {} is wrong at order {}. Checked alone, for element {} of its input {}: {}",
        op, fault.order, fault.element, fault.input, values_of(fault));
  }
  return fmt::format("The {} of {} is wrong {}: element {} is {:.9g}, not {:.9g}.",
                     fault.order == 0 ? "value" : "gradient", op, culprit.mode, fault.element,
                     fault.tape, fault.differences.value_or(NAN));
}

std::string conclusion(const CheckReport& report) {
  const auto any_fault = [&](auto test) { return std::ranges::any_of(report.faults, test); };
  if (report.culprit) return blame(*report.culprit);
  if (any_fault([](const auto& fault) { return !std::isfinite(fault.tape); }))
    return "A derivative is not finite; tg::DetectAnomaly finds the op.";
  if (any_fault([](const auto& fault) { return !fault.hand; })) {
    return "No rule fails alone. Look for a value that leaves the tape, through item() or value(), "
           "and comes back as a constant; or for kinks that cancel, as in relu(x) - relu(-x) at 0.";
  }
  if (report.faults.empty() && !report.is_tested())
    return "Nothing was tested: no input has a gradient that differences can judge. Choose other "
           "inputs.";
  if (report.order == 0)
    return report.passed ? "The tape agrees with the gradient by hand."
                         : "The tape and the gradient by hand differ.";
  std::size_t checked = 0, elements = 0;
  for (const CheckReport::Input& input : report.inputs) {
    checked += input.is_tested() ? input.checked + input.checked_beside : 0;
    elements += input.elements;
  }
  return fmt::format(
      "The tape agrees with finite differences to order {}{}{}{}{}.", report.order,
      checked < elements ? fmt::format(" in {} of {} elements", checked, elements) : "",
      report.points > 1 ? fmt::format(", at {} points", report.points) : "",
      report.held_constant > 0 ? ", with stop_gradient held still" : "",
      report.passed ? "" : ", so the gradient by hand is wrong");
}

}  // namespace

bool CheckReport::is_tested() const { return std::ranges::any_of(inputs, &Input::is_tested); }

void CheckReport::merge(const CheckReport& other) {
  if (!other.passed) return void(*this = other);
  points += other.points;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Input& own = inputs[i];
    const Input& more = other.inputs[i];
    for (const auto count : {&Input::elements, &Input::checked, &Input::kinks,
                             &Input::checked_beside, &Input::lost_in_rounding})
      own.*count += more.*count;
    own.error_vs_differences = std::max(own.error_vs_differences, more.error_vs_differences);
    own.error_vs_hand = std::max(own.error_vs_hand, more.error_vs_hand);
    own.has_gradient = own.has_gradient || more.has_gradient;
    own.has_one_shape = own.has_one_shape && own.shape == more.shape;
  }
}

std::string to_string(const CheckReport& report) {
  std::size_t width = 5;
  for (const auto& input : report.inputs) width = std::max(width, input.name.size());
  const auto line = [&](const auto&... cells) {
    return fmt::format("{1:<{0}}  {2:<14}  {3:>14}  {4:>14}  {5:>8}  {6}\n", width, cells...);
  };
  const auto cell = [](bool known, double error) {
    return known ? fmt::format("{:.1e}", error) : "-";
  };
  std::string text =
      line("input", "shape", "elements agree", "vs differences", "vs hand", "result");
  for (const auto& input : report.inputs) {
    text += line(input.name, input.has_one_shape ? to_string(input.shape) : "various",
                 fmt::format("{} of {}", input.checked, input.elements),
                 cell(report.order > 0, input.error_vs_differences),
                 cell(input.error_vs_hand.has_value(), input.error_vs_hand.value_or(0)),
                 result_of(input));
  }
  for (std::size_t i = 0; i < report.failed_at.size(); ++i)
    text += fmt::format("input {} = {}\n", i, report.failed_at[i]);
  for (const auto& fault : report.faults) {
    const auto& input = report.inputs[fault.input];
    text += fmt::format("{}{}, order {}: {}\n", input.name, position_in(input.shape, fault.element),
                        fault.order, values_of(fault));
  }
  return text + conclusion(report);
}

std::ostream& operator<<(std::ostream& out, const CheckReport& report) {
  return out << to_string(report);
}

}  // namespace tapegrad
