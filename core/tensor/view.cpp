#include <algorithm>
#include <utility>

#include <tapegrad/core/tensor/view.hpp>

namespace tapegrad {

void copy_values(const View& to, Dtype to_type, const View& from, Dtype from_type) {
  std::size_t rows = to.shape.rows(), cols = to.shape.cols();
  if (rows * cols == 0) return;
  if (to.stride == from.stride) cols += (std::exchange(rows, 1) - 1) * to.stride;
  with_type(to_type, [&]<class To>(To) {
    with_type(from_type, [&]<class From>(From) {
      for (std::size_t row = 0; row < rows; ++row) {
        std::copy_n(from.as<From>() + row * from.stride, cols, to.as<To>() + row * to.stride);
      }
    });
  });
}

Tensor to_tensor(const View& view, Dtype dtype) {
  Tensor tensor = Tensor::empty(view.shape, dtype);
  copy_values(view_of(tensor), dtype, view, dtype);
  return tensor;
}

}  // namespace tapegrad
