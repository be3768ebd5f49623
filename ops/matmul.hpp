#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// The matrix product, as in NumPy: leading axes are a batch and broadcast, a vector on the left is
// a row, and a vector on the right is a column.
Var matmul(Arg a, Arg b);

// Of two vectors: the sum of a[i] b[i], and the matrix of a[i] b[j].
Var dot(Arg a, Arg b);
Var outer(Arg a, Arg b);

// The main diagonal of a matrix, and its sum.
Var diagonal(Arg x);
Var trace(Arg x);

// The n by n identity matrix.
Tensor eye(std::size_t n, Dtype dtype = f64);

// matmul(x, weight) + bias, for layers. A large one is a single eager node, in half the memory.
namespace detail {
Var matmul_plus(Arg x, Arg weight, Arg bias);
}

}  // namespace tapegrad
