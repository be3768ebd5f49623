#pragma once

#include <tapegrad/core/kernels/levels.hpp>

namespace tapegrad {

// out = alpha A B + D, for the inputs A, B and optionally D (a matrix or one row), then alpha. Its
// Factors may say that A or B is given transposed. Leading axes are a batch; a factor that has none
// serves every product. D and alpha need an unbatched result of more than one column.
TAPEGRAD_KERNEL(prepare_matmul)
inline bool can_read_first_transposed(const Shape& result) {
  return result.rank() == 2 || result.cols() > 1;
}

}  // namespace tapegrad
