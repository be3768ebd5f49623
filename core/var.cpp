#include <ostream>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/recording/observer.hpp>

namespace tapegrad {
namespace {

[[gnu::noinline]] Recording& outer_tape_of(Var x) {
  Recording* tape = detail::live_tape(x.serial());
  if (!tape) fail("{}", detail::stale_var);
  return *tape;
}

Recording& tape_of(Var x) {
  Recording* tape = detail::innermost;
  return tape && tape->serial == x.serial() ? *tape : outer_tape_of(x);
}

Node& node_of(Var x) { return tape_of(x).nodes[x.index()]; }

Node scalar_leaf(const Recording& tape, double constant) {
  const Op& op = tape.differentiating.is_recorded() ? literal_op : number_op;
  return {&op, {Node::no_input, Node::no_input}, {constant}};
}

[[gnu::noinline]] Var record_constant(double constant) {
  Recording& tape = current_tape();
  Node node = scalar_leaf(tape, constant);
  if (tape.dtype == f32 && !tape.shapes_only) node.number_f32 = static_cast<float>(constant);
  const Var result = tape.append(node);
  if (Observer::any()) Observer::announce(result, Site{});
  return result;
}

}  // namespace

Var::Var(double constant) {
  Recording* tape = detail::innermost;
  const bool plain = tape && tape->plain_serial != not_plain && !tape->nodes.is_full();
  *this = plain ? tape->append(scalar_leaf(*tape, constant)) : record_constant(constant);
}

Var::Var(const Tensor& constant) {
  Recording& tape = current_tape();
  if (constant.shape().rank() == 0 && !tape.shapes_only) {
    *this = constant.item();
    return;
  }
  const Attributes slot{.start = static_cast<std::uint32_t>(tape.sources.tensors.size())};
  if (tape.shapes_only) tape.sources.tensors.push_back(constant);
  *this = record_leaf(tensor_op, constant.shape(), slot, [&](const View& value) {
    copy_values(value, tape.dtype, view_of(constant), constant.dtype());
  });
}

Shape Var::shape() const { return is_recorded() ? node_of(*this).shape() : Shape{}; }

Tensor Var::value() const {
  if (!is_recorded()) return {};
  Recording& tape = tape_of(*this);
  if (tape.shapes_only) {
    fail(
        "a Var has no value while a compiled function is being recorded: choose between branches "
        "with where(condition, a, b), and return the values that you want to read");
  }
  return to_tensor(tape.nodes[index()].value(), tape.dtype);
}

double Var::item() const {
  const auto through_tensor = [](Var x) __attribute__((noinline)) { return x.value().item(); };
  const Recording* tape = detail::innermost;
  if (tape && tape->plain_serial == serial() && !tape->shapes_only) {
    if (const Node& node = tape->nodes[index()]; node.is_small()) return node.number;
  }
  return through_tensor(*this);
}

Var Var::named(std::string_view name) const {
  if (Observer::any() && is_recorded()) Observer::announce(*this, name);
  return *this;
}

const Op& Var::op() const { return *node_of(*this).op; }

std::size_t Var::input_count() const { return node_of(*this).inputs().size(); }

Var Var::input(std::size_t position) const {
  const auto inputs = node_of(*this).inputs();
  if (position >= inputs.size()) fail("{} has no input {}", op().name, position);
  return {serial(), inputs[position]};
}

Attributes Var::attributes() const {
  const Node& node = node_of(*this);
  return node.is_small() ? Attributes{} : node.detail->attributes;
}

std::string to_string(Var x) {
  if (x.is_recorded() && tape_of(x).shapes_only)
    return fmt::format("{} {}", x.op().name, x.shape());
  return to_string(x.value());
}

std::ostream& operator<<(std::ostream& out, Var x) { return out << to_string(x); }

}  // namespace tapegrad
