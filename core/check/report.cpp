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
  return text;
}

}  // namespace

std::string to_string(const CheckReport& report) {
  std::size_t width = 5;
  for (const auto& input : report.inputs) width = std::max(width, input.name.size());
  const auto line = [&](const std::string& name, const std::string& shape,
                        const std::string& differences, const std::string& hand,
                        const std::string& result) {
    return fmt::format("{:<{}}  {:<14}  {:>14}  {:>8}  {}\n", name, width, shape, differences, hand,
                       result);
  };
  const auto cell = [](bool known, double error) {
    return known ? fmt::format("{:.1e}", error) : "-";
  };
  std::string text = line("input", "shape", "vs differences", "vs hand", "result");
  for (const auto& input : report.inputs) {
    std::string result = input.passed ? "ok" : "FAILED";
    if (input.kinks > 0) result += fmt::format(", {} skipped at a kink", input.kinks);
    if (input.lost_in_rounding > 0) {
      result += fmt::format(", {} limited by rounding", input.lost_in_rounding);
    }
    text +=
        line(input.name, to_string(input.shape), cell(report.order > 0, input.error_vs_differences),
             cell(input.error_vs_hand.has_value(), input.error_vs_hand.value_or(0)), result);
  }

  bool tape_differs = false, tape_is_finite = true;
  for (const auto& fault : report.faults) {
    const auto& input = report.inputs[fault.input];
    text += fmt::format("{}{}, order {}: {}\n", input.name, position_in(input.shape, fault.element),
                        fault.order, values_of(fault));
    tape_differs = tape_differs || !fault.hand;
    tape_is_finite = tape_is_finite && std::isfinite(fault.tape);
  }
  if (const auto& culprit = report.culprit) {
    return text + fmt::format(
                      "The rule of {} (at {}:{}) is wrong at order {}. Checked alone, for element "
                      "{} of its input {}: {}",
                      culprit->op, culprit->site.file_name(), culprit->site.line(),
                      culprit->fault.order, culprit->fault.element, culprit->fault.input,
                      values_of(culprit->fault));
  }
  if (!tape_is_finite) return text + "A derivative is not finite; tg::DetectAnomaly finds the op.";
  if (tape_differs) {
    return text +
           "No rule fails alone. Look for a value that leaves the tape, through item() or value(), "
           "and comes back as a constant.";
  }
  if (report.order == 0) {
    return text + (report.passed ? "The tape agrees with the gradient by hand."
                                 : "The tape and the gradient by hand differ.");
  }
  const auto all_at_kinks = [](const CheckReport::Input& input) {
    return input.kinks >= input.shape.size();
  };
  if (std::ranges::all_of(report.inputs, all_at_kinks))
    return text + "Nothing was checked: every element is at a kink. Choose other inputs.";
  return text + fmt::format("The tape agrees with finite differences to order {}{}{}.",
                            report.order,
                            report.held_constant > 0 ? ", with stop_gradient held still" : "",
                            report.passed ? "" : ", so the gradient by hand is wrong");
}

std::ostream& operator<<(std::ostream& out, const CheckReport& report) {
  return out << to_string(report);
}

}  // namespace tapegrad
