#include <numeric>

#include <tapegrad/core/kernels/folds.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/running.hpp>
#include <tapegrad/ops/scan.hpp>

namespace tapegrad {
namespace {

template <class T>
void running_sums(const Call& call) {
  const auto [axis, is_reversed, padding] = call.settings.as<Running>();
  const Shape& shape = call.out.shape;
  const std::size_t length = shape[axis], stride = call.out.stride;
  const bool is_last = axis + 1 == shape.rank();
  const std::size_t step = call.out.strides()[Shape::max_rank - shape.rank() + axis];
  const std::size_t block = is_last ? stride : length * step;
  constexpr std::size_t side_by_side = 16;
  for (std::size_t base = 0; base < shape.rows() * stride; base += block) {
    for (std::size_t first = 0; first < step; first += side_by_side) {
      const std::size_t width = std::min(side_by_side, step - first);
      T totals[side_by_side]{}, errors[side_by_side]{};
      for (std::size_t i = 0; i < length; ++i) {
        const std::size_t at = base + first + (is_reversed ? length - 1 - i : i) * step;
        for (std::size_t j = 0; j < width; ++j) {
          add_compensated(totals[j], errors[j], call.in[0].as<T>()[at + j]);
          call.out.as<T>()[at + j] = totals[j];
        }
      }
    }
  }
}

}  // namespace

// An element counts in its own sum and all later ones, so the rule sums from the other end.
constinit const Op cumsum_op{
    "cumsum",
    Kind::layout,
    [](std::size_t, Var g, Var y) {
      const auto [axis, is_reversed, padding] = y.settings().as<Running>();
      return record(cumsum_op, {g}, y.shape(), Running{axis, !is_reversed});
    },
    {.prepare = [](Call& call, Dtype dtype) {
      call.kernel = dtype == f32 ? running_sums<float> : running_sums<double>;
    }}};

Var cumsum(Arg x, int axis) {
  const Running running{detail::checked_axis("cumsum", x, axis, x.shape().rank()), false};
  return record(cumsum_op, {x}, x.shape(), running);
}

// Nothing is divided, so zeros are no special case.
Var cumprod(Arg x, int axis) {
  const Caller caller(x);
  const Shape shape = x.shape();
  const auto along = static_cast<int>(detail::checked_axis("cumprod", x, axis, shape.rank()));
  std::vector<int> order(shape.rank());
  std::ranges::iota(order, 0);
  std::swap(order[0], order[along]);
  const Var factors = permute(x, order), ones = broadcast_to(1, factors.shape().without(0));
  return permute(scan([](Var product, Var factor) { return product * factor; }, ones, factors),
                 order);
}

}  // namespace tapegrad
