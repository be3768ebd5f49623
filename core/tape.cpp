#include <ostream>

#include <boost/container/small_vector.hpp>

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad {

using Args = boost::container::small_vector<Arg, 9>;  // a vector that seldom allocates

// Leaves have no inputs, and so no rule.
constinit const Op number_op{"number", Kind::leaf, nullptr, {}};
constinit const Op literal_op{"literal", Kind::leaf, nullptr, {}};
constinit const Op tensor_op{"tensor", Kind::leaf, nullptr, {}};
constinit const Op parameter_op{"parameter", Kind::leaf, nullptr, {}};

static Var append(const Op& op, std::span<const Arg> inputs, const Shape& shape,
                  const Settings& settings) {
  Recording& tape = current_tape();
  const Var y = tape.append(op, inputs, shape, settings);
  if (!tape.shapes_only) tape.evaluate(op.kind, op.kernels);
  if (Observer::any()) Observer::announce(y, site_of(inputs[0]));  // tools such as the checker
  return y;
}

// Elementwise inputs of different shapes are broadcast, as in NumPy: the shapes are lined up from
// the right, and an axis that is missing or has size 1 is repeated. So [2, 3] + [3] adds one row to
// both rows.
Var record(const Op& op, std::span<const Arg> inputs, const Shape& given,
           const Settings& settings) {
  if (op.kind != Kind::elementwise) return append(op, inputs, given, settings);
  const auto [shape, kernels_can_repeat] = joint_shape(op, inputs);
  if (kernels_can_repeat) return append(op, inputs, shape, settings);
  Args repeated(inputs.begin(), inputs.end());
  for (Arg& x : repeated) {
    if (!kernels_can_broadcast(x.shape(), shape)) x = Arg(broadcast_to(x, shape), x.site);
  }
  return append(op, {repeated.data(), repeated.size()}, shape, settings);
}

Var record_composed(const Op& op, std::span<const Arg> inputs, const Settings& settings) {
  Args all{Arg(op.forward(inputs, settings), inputs[0].site)};
  all.insert(all.end(), inputs.begin(), inputs.end());
  return record(op, std::span(all.data(), all.size()), all[0].shape(), settings);
}

std::string to_string(Var x) {
  const bool has_value = !x.is_recorded() || !tape_of(x).shapes_only;
  return has_value ? to_string(x.value()) : fmt::format("{} {}", x.op().name, x.shape());
}

std::ostream& operator<<(std::ostream& out, Var x) { return out << to_string(x); }

}  // namespace tapegrad
