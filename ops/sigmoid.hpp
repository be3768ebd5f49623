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
  static Var vjp(Var g, Var y, Var /*x*/) { return g * (y * (1 - y)); }
};
TAPEGRAD_BUILT_IN(Sigmoid, Arg);
inline Var sigmoid(Arg x) { return elementwise<Sigmoid>(x); }

}  // namespace tapegrad
