#include <algorithm>

#include <tapegrad/core/check/alone.hpp>
#include <tapegrad/core/check/examination.hpp>
#include <tapegrad/core/check/loops.hpp>

namespace tapegrad {
namespace {

using detail::Probe;

void compare_with_hand(Probe& probe, const CheckOptions& options, CheckReport& report) {
  if (options.by_hand.size() != report.inputs.size() || probe.result().size() != 1) {
    fail(
        "check_gradients: by_hand needs a result that is one number, and a gradient for each of "
        "the {} inputs; the result has shape {} and there are {}",
        report.inputs.size(), probe.result().shape(), options.by_hand.size());
  }
  for (std::size_t i = 0; i < report.inputs.size(); ++i) {
    CheckReport::Input& input = report.inputs[i];
    const Tensor &hand = options.by_hand[i], &tape = probe.gradient(i);
    if (hand.shape() != input.shape) {
      fail("check_gradients: {} has shape {}, and its gradient by hand {}", input.name, input.shape,
           hand.shape());
    }
    const double tolerance = std::max(options.tolerance, hand.dtype() == f32 ? 1e-3 : 0);
    const double negligible = std::max(1e-3 * detail::largest_in(tape), probe.noise() / tolerance);
    std::uint32_t worst = 0;
    input.error_vs_hand = 0;
    input.checked = input.elements = hand.size();
    input.has_gradient = detail::largest_in(tape) > 0;
    for (std::uint32_t j = 0; j < hand.size(); ++j) {
      const double error = detail::relative_error(hand[j], tape[j], negligible);
      if (error > *input.error_vs_hand) input.error_vs_hand = error, worst = j;
    }
    if (*input.error_vs_hand <= tolerance) continue;
    CheckReport::Fault fault{i, worst, 1, tape[worst], {}, hand[worst]};
    if (options.finite_differences) {
      const detail::Verdict verdict = probe.judge(i, {&worst, 1});
      if (verdict.kind == verdict.agrees || verdict.kind == verdict.differs) {
        fault.differences = verdict.slope;
      }
    }
    report.faults.push_back(fault);
  }
}

void compare_with_differences(Probe& probe, const CheckOptions& options, CheckReport& report) {
  if (!probe.is_repeatable()) {
    fail(
        "check_gradients: two calls with the same inputs gave different results; draw random "
        "numbers before the check, or with a tg::Generator");
  }
  const detail::Examination found(probe, options);
  for (std::size_t i = 0; i < report.inputs.size(); ++i) {
    CheckReport::Input input = found.inputs[i];
    input.name = report.inputs[i].name, input.error_vs_hand = report.inputs[i].error_vs_hand;
    report.inputs[i] = input;
  }
  report.faults.append_range(found.faults);
  report.order = found.probe().order();
  report.held_constant = probe.held_constant();
  report.culprit = find_culprit(found.probe(), found.faults.empty(), options);
}

CheckReport check(const detail::VarsFunction& f, const std::vector<Tensor>& point,
                  const std::vector<std::string>& names, const CheckOptions& options) {
  if (point.empty()) fail("check_gradients: there are no inputs or parameters to check");
  if (options.order < 1 || options.samples < 1 || !(options.tolerance > 0)) {
    fail("check_gradients: order ({}), samples ({}) and tolerance ({}) must be positive",
         options.order, options.samples, options.tolerance);
  }
  if (!options.finite_differences && options.by_hand.empty()) {
    fail("check_gradients: without finite differences there is nothing to compare; give by_hand");
  }
  CheckReport report;
  for (std::size_t i = 0; i < point.size(); ++i) {
    const bool is_named = i < names.size() && !names[i].empty();
    report.inputs.push_back({is_named ? names[i] : fmt::format("input {}", i), point[i].shape()});
  }

  Probe probe(f, point, options);
  if (std::ranges::any_of(probe.result().value().to_vector(), [](double y) { return y != y; })) {
    fail<RunError>(
        "check_gradients: the result is NaN at these inputs; tg::DetectAnomaly finds the cause");
  }
  if (!options.by_hand.empty()) compare_with_hand(probe, options, report);
  if (options.finite_differences) compare_with_differences(probe, options, report);
  if (report.faults.empty() && !report.culprit) report.culprit = detail::compare_loops(f, point);
  for (const CheckReport::Fault& fault : report.faults) report.inputs[fault.input].passed = false;
  report.passed = report.faults.empty() && !report.culprit;
  return report;
}

}  // namespace

CheckReport detail::check_function(const VarsFunction& f, const std::vector<Tensor>& inputs,
                                   const CheckOptions& options) {
  return check(f, inputs, {}, options);
}

CheckReport check_gradients(const std::function<Var()>& loss,
                            const std::vector<Parameter>& parameters, const CheckOptions& options) {
  std::vector<Tensor> point;
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) {
    point.push_back(parameter.value());
    names.push_back(parameter.path());
  }
  const auto with_stand_ins = [&](const std::vector<Var>& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      parameters[i].stand_in(inputs[i]);
      if (current_tape().sources.reads.back().earlier != no_index)
        fail("check_gradients: parameter {} is listed twice", i);
    }
    return loss();
  };
  return check(with_stand_ins, point, names, options);
}

}  // namespace tapegrad
