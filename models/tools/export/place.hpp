#pragma once

#include <fmt/ranges.h>

#include <tapegrad/core/tensor/view.hpp>

namespace tapegrad::c {

// The C expression for the position along each axis, aligned to rank four. Empty means 0.
using Position = std::array<std::string, Shape::max_rank>;

// Where a value lies: in an array, or in no memory at all if it is one number throughout.
struct Place {
  std::string name;
  Shape shape;
  bool is_number = false;
  std::array<std::size_t, Shape::max_rank> strides = dense(shape);
  std::size_t offset = 0;

  static std::array<std::size_t, Shape::max_rank> dense(const Shape& shape) {
    auto strides = View{nullptr, shape, static_cast<std::uint32_t>(shape.cols())}.strides();
    for (std::size_t slot = 0; slot < strides.size(); ++slot)
      strides[slot] *= shape.aligned(slot) != 1;
    return strides;
  }

  std::string operator[](const Position& at) const {
    if (is_number) return name;
    std::vector<std::string> terms;
    for (std::size_t slot = 0; slot < at.size(); ++slot) {
      if (at[slot].empty() || strides[slot] == 0) continue;
      terms.push_back(strides[slot] == 1 ? at[slot]
                                         : fmt::format("{} * {}", strides[slot], at[slot]));
    }
    if (offset > 0 || terms.empty()) terms.push_back(std::to_string(offset));
    return fmt::format("{}[{}]", name, fmt::join(terms, " + "));
  }

  // Every step-th position along one axis, from `start`.
  Place part(const Shape& sizes, std::size_t slot, std::size_t start, std::size_t step) const {
    Place result = *this;
    result.shape = sizes;
    result.offset += start * strides[slot];
    result.strides[slot] *= sizes.aligned(slot) == 1 ? 0 : step;
    return result;
  }
};

}  // namespace tapegrad::c
