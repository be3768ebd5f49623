// Kernels that move elements without changing them.
#pragma once

#include <tapegrad/core/kernels/call.hpp>

namespace tapegrad {

void prepare_broadcast(Call& call, Dtype dtype);
void prepare_reshape(Call& call, Dtype dtype);
void prepare_transpose(Call& call, Dtype dtype);  // of the last two axes
void prepare_swap(Call& call, Dtype dtype);       // of the middle two of four

// Slicing takes a SliceRange of positions; embedding puts its input at those positions among zeros.
void prepare_slice(Call& call, Dtype dtype);
void prepare_embed(Call& call, Dtype dtype);
void prepare_concat(Call& call, Dtype dtype);

// The same at the positions that the second input holds, which are checked. A plan may give a
// scatter two more inputs: what to add to, in place of zeros, and a factor.
void prepare_gather(Call& call, Dtype dtype);
void prepare_scatter(Call& call, Dtype dtype);

// Contiguous rows outside the engine, to be read into its layout. The kernel's one input points to
// a Feed.
struct Feed {
  const void* data = nullptr;
  const std::uint32_t* rows = nullptr;  // positions along the first axis; null for all, in order
};
void prepare_load(Call& call, Dtype from, Dtype to);

void prepare_convert(Call& call, Dtype from, Dtype to);

}  // namespace tapegrad
