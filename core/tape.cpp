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

// The heart of `record`.
TAPEGRAD_INLINE static Var append(const Op& op, std::span<const Arg> inputs, const Shape& shape,
                                  const Settings& settings) {
  Recording& tape = current_tape();
  const Index position = tape.append(op, inputs, shape, settings);
  if (!tape.shapes_only) tape.evaluate(op.kind, op.kernels);
  const Var y = tape.at(position);
  if (Observer::any()) Observer::announce(y, site_of(inputs[0]));  // tools such as the checker
  return y;
}

// Broadcasting is NumPy's way to combine shapes that differ. They are lined up from the right, and
// an axis that is missing or has size 1 is repeated. So [2, 3] + [3] adds one row to both rows.
TAPEGRAD_APART static Var append_broadcasting(const Op& op, std::span<const Arg> inputs,
                                              const Settings& settings) {
  Shape shape;
  for (const Arg& x : inputs) {
    if (x.is_recorded()) current_tape().index_of(x);  // which refuses a Var of another tape
    shape = broadcast_or_fail(op, shape, x);
  }
  Args repeated(inputs.begin(), inputs.end());
  for (Arg& x : repeated) {
    if (!kernels_can_broadcast(x.shape(), shape)) x = Arg(broadcast_to(x, shape), x.site);
  }
  return append(op, {repeated.data(), repeated.size()}, shape, settings);
}

// widest_shape is null unless one input already has the shape of the result.
Var record(const Op& op, std::span<const Arg> inputs, const Shape& shape,
           const Settings& settings) {
  const Shape* known = op.kind == Kind::elementwise ? widest_shape(inputs) : &shape;
  return known ? append(op, inputs, *known, settings) : append_broadcasting(op, inputs, settings);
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
