#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/core/recording/recording.hpp>

namespace tapegrad {

void Recording::evaluate(Kind kind, const Kernels& kernels) {
  Node& node = nodes[nodes.size() - 1];
  const auto inputs = node.inputs();
  const Shape& shape = node.shape();
  if (!node.is_small()) {
    Node* first = inputs.empty() ? nullptr : &nodes[inputs[0]];
    const bool is_view = kernels.is_view && kernels.is_view(first->shape(), shape, dtype);
    std::byte*& data = node.detail->value.data;
    if (is_view && !first->is_small()) {
      data = first->detail->value.data;
      return;
    }
    data = arena.allocate(storage_bytes(shape, dtype));
    if (is_view) {  // of a number inside a node, which moves when the tape grows
      std::memcpy(data, &first->number, sizeof(double));
      return;
    }
  }
  if (shape.size() == 0) return;

  if (kernels.scalars(dtype) && shape.size() == 1) {
    std::array<std::byte*, max_elementwise_inputs + 1> operands{node.value().data};
    for (std::size_t i = 0; i < inputs.size(); ++i) operands[i + 1] = nodes[inputs[i]].value().data;
    kernels.scalars(dtype)(operands.data(), 1);
    return;
  }

  auto* views = reinterpret_cast<View*>(arena.allocate(inputs.size() * sizeof(View)));
  for (std::size_t i = 0; i < inputs.size(); ++i) views[i] = nodes[inputs[i]].value();
  Call call{.in = {views, inputs.size()}, .out = node.value(), .settings = node.settings()};
  if (kind == Kind::matmul) return multiply_on_all_cores(call, dtype);
  kernels.prepare(call, dtype);
  call();
}

}  // namespace tapegrad
