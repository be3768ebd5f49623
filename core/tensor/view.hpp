// How values lie in memory inside the engine. Each row is padded to a whole number of vectors, so
// that no kernel has a ragged end; the padding holds arbitrary numbers. A single column is dense.
#pragma once

#include <tapegrad/core/support/cpu.hpp>
#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

constexpr std::size_t round_up(std::size_t n, std::size_t unit) {
  return (n + unit - 1) / unit * unit;
}

inline std::size_t in_whole_vectors(std::size_t bytes) {
  return (bytes + vector_bytes - 1) & ~(vector_bytes - 1);
}

// Elements from one row to the next.
inline std::size_t row_stride(const Shape& shape, Dtype dtype) {
  const std::size_t spare = (dtype == f32 ? vector_bytes / 4 : vector_bytes / 8) - 1;
  return shape.cols() == 1 ? 1 : (shape.cols() + spare) & ~spare;
}

inline std::size_t storage_bytes(const Shape& shape, Dtype dtype) {
  return in_whole_vectors(shape.rows() * row_stride(shape, dtype) * size_of(dtype));
}

// Whether reshaping a to b leaves every element where it is.
inline bool same_layout(const Shape& a, const Shape& b, Dtype dtype) {
  const auto dense = [&](const Shape& s) {
    return s.rows() == 1 || row_stride(s, dtype) == s.cols();
  };
  return a.size() == b.size() && (a.cols() == b.cols() || (dense(a) && dense(b)));
}

struct View {
  std::byte* data = nullptr;
  Shape shape{};
  std::uint32_t stride = 1;

  static View of(void* data, const Shape& shape, Dtype dtype) {
    return {static_cast<std::byte*>(data), shape,
            static_cast<std::uint32_t>(row_stride(shape, dtype))};
  }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
  // Elements from one position to the next along each axis of the shape aligned to rank four.
  std::array<std::size_t, 4> strides() const {
    const std::size_t matrix = stride * shape.aligned(2);
    return {matrix * shape.aligned(1), matrix, stride, 1};
  }
  // One position along the first axis.
  View row(std::size_t i, Dtype dtype) const {
    const std::size_t step = strides()[Shape::max_rank - shape.rank()];
    return {data + i * step * size_of(dtype), shape.with(0, 1), stride};
  }
};

// A tensor's own memory, for reading.
inline View view_of(const Tensor& tensor) {
  return {static_cast<std::byte*>(const_cast<void*>(tensor.data())), tensor.shape(),
          static_cast<std::uint32_t>(tensor.shape().cols())};
}

// Copies between two layouts and precisions of one shape.
void copy_values(const View& to, Dtype to_type, const View& from, Dtype from_type);
Tensor to_tensor(const View& view, Dtype dtype);

}  // namespace tapegrad
