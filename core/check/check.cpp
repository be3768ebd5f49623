#include <algorithm>
#include <map>

#include <tapegrad/core/check/probe.hpp>
#include <tapegrad/core/op.hpp>

namespace tapegrad {
namespace {

using detail::Probe;

// One node as a function of its own inputs. A composed op's value comes from the nodes of its
// `forward`, so those are recorded again too.
struct Isolated {
  Var node;
  std::vector<Var> inputs{};              // those that vary, each once
  std::vector<std::size_t> positions{};   // of each among the op's arguments
  std::map<std::uint32_t, Var> inside{};  // the nodes to record, in order

  Isolated(Var whole, const Probe& probe) : node(whole) {
    const std::size_t first = node.op().kind == Kind::opaque && node.op().kernels.is_view ? 1 : 0;
    std::vector<std::uint32_t> seen;
    for (std::size_t i = first; i < node.input_count(); ++i) {
      const Var x = node.input(i);
      if (!probe.varies(x) || std::ranges::count(seen, x.index()) > 0) continue;
      seen.push_back(x.index());
      inputs.push_back(x);
      positions.push_back(i - first);
    }
    for (std::vector<Var> pending{node}; !pending.empty();) {
      const Var next = pending.back();
      pending.pop_back();
      if (!probe.varies(next) || next.input_count() == 0) continue;
      if (std::ranges::count(seen, next.index()) > 0) continue;
      if (!inside.emplace(next.index(), next).second) continue;
      for (std::size_t i = 0; i < next.input_count(); ++i) pending.push_back(next.input(i));
    }
  }

  Var operator()(const std::vector<Var>& values) const {
    std::map<std::uint32_t, Var> copies;
    for (std::size_t i = 0; i < inputs.size(); ++i) copies[inputs[i].index()] = values[i];
    for (const auto& [index, original] : inside) {
      std::vector<Arg> arguments;
      for (std::size_t i = 0; i < original.input_count(); ++i) {
        const Var x = original.input(i);
        arguments.emplace_back(copies.contains(x.index()) ? copies[x.index()] : Var(x.value()));
      }
      copies[index] = record(original.op(), arguments, original.shape(), original.attributes());
    }
    return copies[node.index()];
  }
};

struct Search {
  std::optional<CheckReport::Culprit> culprit{};
  bool met_kink = false;  // in the forward pass
};

// Checks each node alone, all first derivatives before any second: a rule that calls a faulty op
// is not itself at fault.
Search find_culprit(const Probe& whole, const CheckOptions& options) {
  Search search;
  for (int order = 1; order <= whole.order(); ++order) {
    for (const auto& [node, first_used, site] : whole.used()) {
      if (first_used + order - 1 > whole.order()) continue;
      const Isolated alone(node, whole);
      std::vector<Tensor> point(alone.inputs.size());
      std::ranges::transform(alone.inputs, point.begin(), &Var::value);
      Probe probe(std::cref(alone), point, options);
      while (probe.order() < order) probe.raise_order();
      for (std::size_t i = 0; i < point.size(); ++i) {
        Probe::Findings found = probe.judge_input(i);
        search.met_kink = search.met_kink || (found.kinks > 0 && first_used == 1);
        // A branch that is not taken may lie outside the op's domain.
        if (!found.fault || !std::isfinite(found.fault->tape)) continue;
        found.fault->input = alone.positions[i];
        search.culprit = {node.op().name, site, *found.fault};
        return search;
      }
    }
  }
  return search;
}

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
    const double negligible = std::max(detail::negligible_in(tape), probe.noise() / tolerance);
    std::size_t worst = 0;
    input.error_vs_hand = 0;
    for (std::size_t j = 0; j < hand.size(); ++j) {
      const double error = detail::relative_error(hand[j], tape[j], negligible);
      if (error > *input.error_vs_hand) input.error_vs_hand = error, worst = j;
    }
    if (*input.error_vs_hand <= tolerance) continue;
    CheckReport::Fault fault{i, worst, 1, tape[worst], {}, hand[worst]};
    if (options.finite_differences) {
      const detail::Verdict verdict = probe.judge_element(i, worst);
      if (verdict.kind == verdict.agrees || verdict.kind == verdict.differs) {
        fault.differences = verdict.slope;
      }
    }
    report.faults.push_back(fault);
  }
}

void compare_with_differences(Probe& probe, const CheckOptions& options, CheckReport& report) {
  std::vector<Probe::Findings> findings;
  bool differs = false, doubtful = false;
  for (std::size_t i = 0; i < report.inputs.size(); ++i) {
    findings.push_back(probe.judge_input(i));
    differs = differs || findings[i].fault;
    doubtful = doubtful || findings[i].lost_in_rounding > 0;
  }
  // What rounding hides in the whole may still show in one node.
  CheckOptions closer = options;
  if (differs) closer.samples = std::max<std::size_t>(options.samples, 256);
  const Search search = differs || doubtful ? find_culprit(probe, closer) : Search{};
  report.culprit = search.culprit;
  report.order = probe.order();

  for (std::size_t i = 0; i < report.inputs.size(); ++i) {
    CheckReport::Input& input = report.inputs[i];
    const Probe::Findings& found = findings[i];
    input.kinks += found.kinks;
    input.lost_in_rounding = std::max(input.lost_in_rounding, found.lost_in_rounding);
    // Kinks can cancel, as in relu(x) - relu(-x) at 0: the whole is smooth, and no rule is wrong.
    if (found.fault && std::isfinite(found.fault->tape) && !search.culprit && search.met_kink) {
      ++input.kinks;
      continue;
    }
    input.error_vs_differences = std::max(input.error_vs_differences, found.error);
    if (found.fault) report.faults.push_back(*found.fault);
  }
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
  probe.raise_order();
  if (!options.by_hand.empty()) compare_with_hand(probe, options, report);
  if (options.finite_differences) {
    if (!probe.is_repeatable()) {
      fail(
          "check_gradients: two calls with the same inputs gave different results; draw random "
          "numbers before the check, or with a tg::Generator");
    }
    report.held_constant = probe.held_constant();
    const std::size_t by_hand = report.faults.size();
    while (true) {
      compare_with_differences(probe, options, report);
      if (probe.order() == options.order || report.culprit || report.faults.size() > by_hand) break;
      probe.raise_order();
    }
  }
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
    names.push_back(parameter.name());
  }
  // The tape is told that it has already read each parameter, and got the float64 input. So the
  // parameters themselves never move.
  const auto with_stand_ins = [&](const std::vector<Var>& inputs) {
    struct StandIns {
      std::vector<Sources::Read>& reads = current_tape().sources.reads;
      std::vector<std::uint32_t> real{};
      ~StandIns() {
        for (std::size_t i = 0; i < real.size(); ++i) reads[i].node = real[i];
      }
    } stand_ins;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Var real = parameters[i];
      if (stand_ins.reads.size() == i) fail("check_gradients: parameter {} is listed twice", i);
      stand_ins.real.push_back(real.index());
      stand_ins.reads[i].node = inputs[i].index();
    }
    return loss();
  };
  return check(with_stand_ins, point, names, options);
}

}  // namespace tapegrad
