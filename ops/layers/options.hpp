#pragma once

#include <algorithm>
#include <cmath>

#include <tapegrad/core/tensor/random.hpp>

namespace tapegrad {

struct LayerOptions {
  Dtype dtype = f64;
  Seed seed{};
};

namespace detail {
// PyTorch's default for a unit with this many inputs: uniform within 1 / sqrt(inputs) of zero.
inline Tensor initial_weights(Random& random, const Shape& shape, std::size_t inputs, Dtype dtype) {
  const double bound = 1 / std::sqrt(static_cast<double>(std::max<std::size_t>(inputs, 1)));
  return random.uniform(shape, -bound, bound, dtype);
}
}  // namespace detail

}  // namespace tapegrad
