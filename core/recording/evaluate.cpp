#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/core/op.hpp>
#include <tapegrad/core/recording/evaluate.hpp>

namespace tapegrad {

void evaluate(Recording& tape, Node& node) {
  const Op& op = *node.op;
  const auto inputs = node.inputs();
  const Shape& shape = node.shape();
  if (!node.is_small()) {
    Node* first = inputs.empty() ? nullptr : &tape.nodes[inputs[0]];
    const bool is_view =
        op.kernels.is_view && op.kernels.is_view(first->shape(), shape, tape.dtype);
    std::byte*& data = node.detail->value.data;
    if (is_view && !first->is_small()) {
      data = first->detail->value.data;
      return;
    }
    data = tape.arena.allocate(storage_bytes(shape, tape.dtype));
    if (is_view) {  // of a number inside a node, which moves when the tape grows
      std::memcpy(data, &first->number, sizeof(double));
      return;
    }
  }
  if (shape.size() == 0) return;

  if (op.kind == Kind::elementwise && shape.size() == 1) {
    std::array<std::byte*, max_elementwise_inputs + 1> operands{node.value().data};
    for (std::size_t i = 0; i < inputs.size(); ++i)
      operands[i + 1] = tape.nodes[inputs[i]].value().data;
    op.kernels.scalars(tape.dtype)(operands.data(), 1);
    return;
  }

  auto* views = reinterpret_cast<View*>(tape.arena.allocate(inputs.size() * sizeof(View)));
  for (std::size_t i = 0; i < inputs.size(); ++i) views[i] = tape.nodes[inputs[i]].value();
  Call call{
      .in = {views, inputs.size()}, .out = node.value(), .attributes = node.detail->attributes};
  if (op.kind == Kind::matmul) return multiply_on_all_cores(call, tape.dtype);
  op.kernels.prepare(call, tape.dtype);
  call();
}

}  // namespace tapegrad
