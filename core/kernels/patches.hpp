// Unfolding lays each patch of an image out as a column, and folding adds the columns back.
#pragma once

#include <tapegrad/core/kernels/levels.hpp>

namespace tapegrad {

struct Patches {
  std::uint32_t axis = 1;  // the batch is left alone
  std::uint32_t height, width, stride;
  std::size_t across(const Shape& image) const { return (image.cols() - width) / stride + 1; }
  std::size_t down(const Shape& image) const { return (image.aligned(2) - height) / stride + 1; }
};
TAPEGRAD_KERNEL(prepare_unfold)
TAPEGRAD_KERNEL(prepare_fold)

}  // namespace tapegrad
