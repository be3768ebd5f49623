#include <algorithm>
#include <climits>
#include <map>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/check/alone.hpp>
#include <tapegrad/core/check/examination.hpp>

namespace tapegrad::detail {

Alone::Alone(Var node, const Probe& whole)
    : op(node.op()), shape(node.shape()), settings(node.settings()) {
  for (std::size_t k = op.forward ? 1 : 0; k < node.input_count(); ++k) {
    const bool is_index = op.kind == Kind::index && k == 1;
    if (whole.varies(node.input(k)) && !is_index) positions.push_back(inputs.size());
    inputs.push_back(node.input(k).value());
  }
}

std::vector<Tensor> Alone::point() const {
  std::vector<Tensor> point;
  point.reserve(positions.size() + 1);
  for (const std::size_t k : positions) point.push_back(inputs[k]);
  point.push_back(Random(0).uniform(shape, 1.25, 1.75));
  return point;
}

Var Alone::operator()(const std::vector<Var>& varying) const {
  std::vector<Arg> arguments(inputs.size(), Var());
  for (std::size_t i = 0; i < positions.size(); ++i) arguments[positions[i]] = varying[i];
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!arguments[k].is_recorded()) arguments[k] = inputs[k];
  }
  return weigh(op.forward ? record_composed(op, arguments, settings)
                          : record(op, arguments, shape, settings),
               varying.back());
}

std::optional<CheckReport::Culprit> find_culprit(const Probe& whole, bool is_sound,
                                                 CheckOptions options) {
  std::optional<CheckReport::Culprit> culprit;
  std::map<const Op*, std::size_t> tried;
  for (const auto& [node, first_used, site] : whole.used()) {
    if (is_sound && !culprit && (first_used > 1 || ++tried[&node.op()] > options.samples)) continue;
    // The lowest order wins: a rule that calls a faulty op is not itself at fault.
    options.order =
        std::min(whole.order() - first_used + 1, culprit ? culprit->fault.order - 1 : INT_MAX);
    if (options.order < 1) continue;
    const Alone alone(node, whole);
    Probe probe(std::cref(alone), alone.point(), options);
    for (CheckReport::Fault fault : Examination(probe, options).faults) {
      // A branch that is not taken may lie outside the op's domain.
      const auto is_finite = [](double y) { return std::isfinite(y); };
      if (!std::isfinite(fault.tape) && (is_sound || !fault.differences ||
                                         !std::ranges::all_of(node.value().to_vector(), is_finite)))
        continue;
      fault.input =
          fault.input < alone.positions.size() ? alone.positions[fault.input] : alone.inputs.size();
      culprit = {node.op().name, site, fault};
      break;
    }
    if (!culprit && first_used == 1 && (culprit = compare_modes(alone))) culprit->site = site;
  }
  return culprit;
}

}  // namespace tapegrad::detail
