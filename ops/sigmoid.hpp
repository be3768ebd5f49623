#pragma once

#include <tapegrad/ops/arithmetic.hpp>

namespace tapegrad {

// sigmoid(x) = 1 / (1 + e^-x), from 0 to 1. The exponent is kept negative, so nothing overflows.
struct Sigmoid {
  static constexpr auto name = "sigmoid";
  template <class V>
  static V value(V x) {
    const V e = exp(-abs(x));
    return where(x < 0, e, 1) / (1 + e);
  }
  static auto vjp(auto g, auto y, auto /*x*/) { return g * (y * (1 - y)); }
};
TAPEGRAD_UNARY_OP(Sigmoid, sigmoid)

}  // namespace tapegrad
