#include <tapegrad/core/kernels/rows.hpp>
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
    if (const auto range = node.detail->settings.as<SliceRange>();
        kernels.algebra == Algebra::slice && range.axis == 0 && range.step == 1) {
      data = first->value().row(range.start, dtype).data;  // a run of rows needs no copy
      return;
    }
    if (is_view && !first->is_small()) {
      data = first->detail->value.data;
      if (kernels.algebra == Algebra::part)
        data += node.settings().as<Part>().offset * size_of(dtype);
      return;
    }
    const bool rearranges = (kind == Kind::layout || kind == Kind::transpose) && inputs.size() == 1;
    if (rearranges && shape.size() >= Twins::smallest && !first->is_small()) {
      const Twins::Making how = Twins::making(*node.op, first->value(), shape, node.settings());
      const Index twin = twins_.of(how);
      if (twin != no_index && nodes[twin].op == node.op)  // unless a loop has spoilt it
        return void(data = nodes[twin].detail->value.data);
      data = arena.allocate(storage_bytes(shape, dtype));
      twins_.add(how, static_cast<Index>(nodes.size() - 1));
    } else {
      data = arena.allocate(storage_bytes(shape, dtype));
    }
    if (is_view) {  // of a number inside a node, which moves when the tape grows
      std::memcpy(data, &first->number, sizeof(double));
      return;
    }
  }
  if (shape.size() == 0) return;
  if (node.is_element()) {
    const std::byte* element = nodes[inputs[0]].value().data + node.position() * size_of(dtype);
    return void(std::memcpy(&node.number, element, size_of(dtype)));
  }
  if (node.is_small() && kernels.is_view)
    return void(std::memcpy(&node.number, nodes[inputs[0]].value().data, sizeof(double)));

  if (kernels.scalars(dtype) && shape.size() == 1) {
    return with_type(dtype, [&]<class T>(T) {
      run_scalar<T>(kernels.scalars(dtype), node.value().data, inputs.size(),
                    [&](std::size_t k) { return nodes[inputs[k]].value().data; });
    });
  }

  auto* views = reinterpret_cast<View*>(arena.allocate(inputs.size() * sizeof(View)));
  for (std::size_t i = 0; i < inputs.size(); ++i) views[i] = nodes[inputs[i]].value();
  Call call{.in = {views, inputs.size()}, .out = node.value(), .settings = node.settings()};
  if (!inputs.empty() &&
      (kind == Kind::matmul || std::max(shape.size(), views[0].shape.size()) > 4096))
    return run_shared(kind, kernels, call, dtype);
  kernels.prepare(call, dtype);
  call();
}

}  // namespace tapegrad
