// Most ops treat each position along the first axis, each "row", alone. Their work can be cut into
// tiles of rows, for the cache or for threads.
#pragma once

#include <algorithm>
#include <numeric>

#include <tapegrad/core/kernels/call.hpp>

namespace tapegrad {

inline bool shares_first_axis(const Shape& a, const Shape& b) {
  return a.rank() == b.rank() && a.rank() > 0 && a[0] == b[0];
}

// Whether each row of the result needs only the same row of the inputs that share its first axis.
// A product of two matrices needs only that of its first factor.
bool works_by_rows(Kind kind, const Kernels& kernels, const Settings& settings, const Shape& result,
                   const auto& inputs) {
  const auto aligned = [&](const auto& x) { return shares_first_axis(x.shape, result); };
  switch (kind) {
    case Kind::elementwise:
    case Kind::matmul:
      return true;
    case Kind::reduction:
      return aligned(inputs[0]);
    case Kind::transpose:
      return result.rank() > 2;
    case Kind::layout:
    case Kind::index:
      return kernels.algebra == Algebra::broadcast ||
             ((settings.as<Along>().axis > 0 || kernels.algebra == Algebra::reshape) &&
              std::ranges::all_of(inputs, aligned));
    default:
      return false;
  }
}

// Bytes from one row to the next.
inline std::size_t row_bytes(const Shape& shape, Dtype dtype) {
  return View::of(nullptr, shape, dtype).strides()[Shape::max_rank - shape.rank()] * size_of(dtype);
}

// Kernels write whole vectors, so a tile has a multiple of this many rows of that size.
inline std::size_t rows_to_fill_vectors(std::size_t bytes) {
  return vector_bytes / std::gcd(vector_bytes, bytes);
}

// The same memory, with `count` positions along an axis.
inline View narrowed(const View& whole, std::size_t axis, std::size_t count, Dtype dtype) {
  // A piece of a vector is a vector, and kernels know one of length 1 by its stride.
  const Shape shape = whole.shape.with(axis, count);
  return shape.rank() == 1 ? View::of(whole.data, shape, dtype)
                           : View{whole.data, shape, whole.stride};
}

// Prepares and runs a call. Threads share the rows of a large one, in parts that follow from its
// shapes alone.
void run_shared(Kind kind, const Kernels& kernels, Call& call, Dtype dtype);

}  // namespace tapegrad
