// Kernels that move elements without changing them.
#pragma once

#include <tapegrad/core/kernels/levels.hpp>

namespace tapegrad {

TAPEGRAD_KERNEL(prepare_broadcast)
TAPEGRAD_KERNEL(prepare_reshape)
TAPEGRAD_KERNEL(prepare_transpose)  // of the last two axes
TAPEGRAD_KERNEL(prepare_swap)       // of the middle two of four

// Slicing takes a SliceRange of positions; embedding puts its input at those positions among zeros.
TAPEGRAD_KERNEL(prepare_slice)
TAPEGRAD_KERNEL(prepare_embed)
TAPEGRAD_KERNEL(prepare_concat)

// The same at the positions that the second input holds, which are checked. A plan may give a
// scatter more inputs: what to add to, in place of zeros, and then a factor.
TAPEGRAD_KERNEL(prepare_gather)
TAPEGRAD_KERNEL(prepare_scatter)

// Contiguous rows outside the engine, to be read into its layout. The kernel's one input points to
// a Feed, and its settings are the Dtype of those rows.
struct Feed {
  const void* data = nullptr;
  const std::uint32_t* rows = nullptr;  // positions along the first axis; null for all, in order
};
TAPEGRAD_KERNEL(prepare_load)

}  // namespace tapegrad
