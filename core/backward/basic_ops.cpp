#include <fmt/ranges.h>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/kernels/copy.hpp>
#include <tapegrad/core/kernels/reduce.hpp>

namespace tapegrad {

namespace {

void round_to_f32(const Call& call) {
  for (std::size_t i = 0, size = call.out.shape.rows() * call.out.stride; i < size; ++i)
    call.out.as<double>()[i] = static_cast<float>(call.in[0].as<double>()[i]);
}

constexpr Op to_f32_op{"to_f32",
                       Kind::layout,
                       no_gradient,
                       {.prepare = [](Call& call, Dtype) { call.kernel = round_to_f32; },
                        .is_view = [](const Shape&, const Shape&, Dtype in) { return in == f32; }}};

}  // namespace

constinit const Op broadcast_op{
    "broadcast",
    Kind::layout,
    [](std::size_t, Var g, Var) { return g; },
    {.prepare = prepare_broadcast, .is_view = same_layout, .algebra = Algebra::broadcast}};

constinit const Op sum_op{
    "sum", Kind::reduction,
    [](std::size_t, Var g, Var y) { return broadcast_to(g, y.input(0).shape()); },
    reduction_kernels<Summing>(prepare_sum)};

constinit const Op reshape_op{
    "reshape",
    Kind::layout,
    [](std::size_t, Var g, Var y) { return reshape(g, y.input(0).shape()); },
    {.prepare = prepare_reshape, .is_view = same_layout, .algebra = Algebra::reshape}};

constinit const Op stop_gradient_op{"stop_gradient", Kind::layout, no_gradient, pass_through};

Var broadcast_to(Arg x, const Shape& shape) {
  const Shape from = x.shape();
  if (from == shape) return identity(x);
  if (!from.stretches_to(shape)) {
    fail_at(site_of(x), "broadcast_to: {} does not stretch to {}; only axes of size 1 can", from,
            shape);
  }
  return record(broadcast_op, {x}, shape);
}

Var reduce_to(const Op& reduction, Arg x, const Shape& shape) {
  for (Stage stage;; stage.continues = true) {
    const Shape from = x.shape();
    if (from == shape) return identity(x);
    // Take the last run of reduced axes now, and leave any before it for the next node.
    std::size_t slot = Shape::max_rank;
    while (slot > 0 && from.aligned(slot - 1) == shape.aligned(slot - 1)) --slot;
    while (slot > 0 && shape.aligned(slot - 1) == 1) --slot;
    Shape next;
    for (std::size_t i = Shape::max_rank - from.rank(); i < Shape::max_rank; ++i) {
      next.push_back(i < slot ? from.aligned(i) : shape.aligned(i));
    }
    bool done = true;
    for (std::size_t i = 0; i < slot; ++i) done = done && from.aligned(i) == shape.aligned(i);
    x = Arg(record(reduction, {x}, done ? shape : next, stage), x.site);
    if (done) return x;
  }
}

Var sum_to(Arg x, const Shape& shape) {
  if (const Shape from = x.shape(); !shape.stretches_to(from)) {
    fail_at(site_of(x), "sum_to: {} does not sum down to {}", from, shape);
  }
  return reduce_to(sum_op, x, shape);
}

Var reshape(Arg x, const Sizes& sizes) {
  const Shape from = x.shape();
  Shape shape;
  std::optional<std::size_t> free_axis;
  for (std::size_t i = 0; i < sizes.rank; ++i) {
    if (sizes.list[i] == -1 && !free_axis) free_axis = i;
    shape.push_back(free_axis == i ? 1 : static_cast<std::size_t>(sizes.list[i]));
  }
  if (free_axis && shape.size() != 0) shape = shape.with(*free_axis, from.size() / shape.size());
  if (shape.size() != from.size()) {
    fail_at(site_of(x), "reshape: the {} elements of {} do not fill [{}]", from.size(), from,
            fmt::to_string(fmt::join(std::span(sizes.list.data(), sizes.rank), ", ")));
  }
  return record(reshape_op, {x}, shape);
}

Var stop_gradient(Arg x) { return record(stop_gradient_op, {x}, x.shape()); }

Var as_stored(Var x, Dtype dtype) {
  return record(dtype == f32 ? to_f32_op : stop_gradient_op, {x}, x.shape());
}

Var unconnected(const Shape& shape) {
  const Var zero = 0.0;  // written in the list, it would not link under GCC 16 at -O0
  return record(broadcast_op, {zero}, shape, Unconnected{true});
}

Shape broadcast_or_fail(const Op& op, const Shape& so_far, const Arg& x) {
  if (const std::optional<Shape> both = broadcast_shapes(so_far, x.shape())) return *both;
  fail_at(
      site_of(x),
      "{}: shapes {} and {} do not broadcast; counted from the right, sizes must be equal or 1, so "
      "reshape or transpose one of them",
      op.name, so_far, x.shape());
}

}  // namespace tapegrad
