#include <tapegrad/ops/compare.hpp>
#include <tapegrad/ops/patterns.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

Mask detail::is_on_or_below(const char* op, const Arg& x, double diagonal) {
  const Shape shape = x.shape();
  if (shape.rank() < 2) fail_at(site_of(x), "{}: shape {} is not a matrix", op, shape);
  const auto rows = static_cast<double>(shape.aligned(2));
  return Var(arange(static_cast<double>(shape.cols()))) <=
         arange(diagonal, diagonal + rows).reshape({shape.aligned(2), 1});
}

Tensor arange(double start, double end, double step) {
  const double count = std::max(std::ceil((end - start) / step), 0.0);
  if (step == 0 || !(count <= static_cast<double>(Shape::max_size)))
    fail("arange: steps of {} do not lead from {} to {} within the limit of {} elements", step,
         start, end, Shape::max_size);
  Tensor values = Tensor::empty({static_cast<std::size_t>(count)});
  for (double i = 0; double& value : values.mutable_values<double>()) value = start + i++ * step;
  return values;
}

Var tril(Arg x, int diagonal) { return where(detail::is_on_or_below("tril", x, diagonal), x, 0); }

Var triu(Arg x, int diagonal) {
  return where(detail::is_on_or_below("triu", x, diagonal - 1.0), 0, x);
}

Var flip(Arg x, int axis) {
  const Caller caller(x);
  const auto size =
      static_cast<double>(x.shape()[detail::checked_axis("flip", x, axis, x.shape().rank())]);
  return index_select(x, axis, arange(size - 1, -1, -1));
}

std::vector<Var> split(Arg x, std::int64_t size, int axis) {
  const std::size_t length = x.shape()[detail::checked_axis("split", x, axis, x.shape().rank())];
  if (size < 1) fail_at(site_of(x), "split: the size is {}, and must be positive", size);
  std::vector<Var> parts;
  for (std::int64_t start = 0; start < static_cast<std::int64_t>(length); start += size)
    parts.push_back(slice(x, axis, start, start + size));
  return parts;
}

Var one_hot(Arg classes, std::size_t count) {
  const Caller caller(classes);
  detail::require_exact_indices("one_hot", classes, count);
  const Var index = unsqueeze(classes, -1);
  const auto axis = static_cast<std::uint32_t>(classes.shape().rank());
  return record(scatter_op, {broadcast_to(1, index.shape()), index},
                index.shape().with(axis, count), Along{axis});
}

}  // namespace tapegrad
