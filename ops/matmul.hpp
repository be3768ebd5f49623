#pragma once

#include <tapegrad/core/op.hpp>

namespace tapegrad {

// The matrix product, as in NumPy: leading axes are a batch and broadcast, a vector on the left is
// a row, and a vector on the right is a column.
Var matmul(Arg a, Arg b);

}  // namespace tapegrad
