#pragma once

#include <numeric>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

using Rows = std::vector<std::uint32_t>;

inline Rows all_rows(std::size_t count) {
  Rows rows(count);
  std::ranges::iota(rows, 0);
  return rows;
}

// Inputs and targets, one example to each position of the first axis.
struct Examples {
  Tensor x, y;
  std::optional<Tensor> weights{};  // [rows]: each row's loss is multiplied by its own

  std::size_t rows() const {
    if (x.shape().rank() == 0 || y.shape().rank() == 0 || x.shape()[0] != y.shape()[0]) {
      fail("examples: x has shape {} and y {}; they need the same number of rows", x.shape(),
           y.shape());
    }
    if (weights && weights->shape() != Shape{x.shape()[0]})
      fail("examples: {} rows have weights of shape {}", x.shape()[0], weights->shape());
    return x.shape()[0];
  }
  Examples take(const Rows& rows) const {
    return {x.take(rows), y.take(rows), weights ? std::optional(weights->take(rows)) : weights};
  }
};

}  // namespace tapegrad
