// Convolution and pooling of [batch, channels, height, width], or of [batch, channels, length].
//
// Both start from `unfold`, which lays each patch of an image out as a column. A convolution is
// then a matrix product. Its reverse, `fold`, adds columns back onto their patches, and the two are
// each other's derivative.
#pragma once

#include <tapegrad/core/kernels/patches.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

struct ConvOptions {
  std::size_t stride = 1, padding = 0;
};
// As in PyTorch, the kernel is not flipped. w is [outputs, channels, height, width].
Var conv2d(Arg x, Arg w, const ConvOptions& options = {});
Var conv2d(Arg x, Arg w, Arg bias, const ConvOptions& options);
Var conv1d(Arg x, Arg w, const ConvOptions& options = {});
Var conv1d(Arg x, Arg w, Arg bias, const ConvOptions& options);

// A stride of 0 is the size. The first of equal maxima gets the gradient. A mean counts the
// padding.
Var max_pool2d(Arg x, std::size_t size, std::size_t stride = 0, std::size_t padding = 0);
Var avg_pool2d(Arg x, std::size_t size, std::size_t stride = 0, std::size_t padding = 0);
Var max_pool1d(Arg x, std::size_t size, std::size_t stride = 0, std::size_t padding = 0);
Var avg_pool1d(Arg x, std::size_t size, std::size_t stride = 0, std::size_t padding = 0);

// The amounts are in pairs, before and after, from the last axis back.
Var pad(Arg x, const std::vector<std::size_t>& amounts, double value = 0);

// Between [batch, channels, height, width] and [batch, channels, place in a patch, patch].
extern const Op unfold_op, fold_op;

}  // namespace tapegrad
