#pragma once

#include <tapegrad/core/kernels/call.hpp>

namespace tapegrad {

// out = alpha A B + D, for the inputs A, B and optionally D (a matrix or one row), then alpha.
// Its Factors may say that the first input is A transposed. Leading axes are a batch, and
// the same in A and B. D and alpha need an unbatched result of more than one column.
void prepare_matmul(Call& call, Dtype dtype);

// Prepares and runs a plain product, sharing the rows of a large one among threads.
void multiply_on_all_cores(Call& call, Dtype dtype);

}  // namespace tapegrad
