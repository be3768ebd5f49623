// Running sums and products along an axis.
#pragma once

#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

Var cumsum(Arg x, int axis);
Var cumprod(Arg x, int axis);

extern const Op cumsum_op;
struct Running {
  std::uint32_t axis;
  bool is_reversed;
  std::array<std::byte, 3> padding{};  // see Settings
};

}  // namespace tapegrad
