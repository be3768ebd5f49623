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
    if (const auto range = node.settings().as<SliceRange>();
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
    data = arena.allocate(storage_bytes(shape, dtype));
    if (is_view) {  // of a number inside a node, which moves when the tape grows
      std::memcpy(data, &first->number, sizeof(double));
      return;
    }
  }
  if (shape.size() == 0) return;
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
