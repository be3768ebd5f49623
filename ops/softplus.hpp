#pragma once

#include <tapegrad/ops/sigmoid.hpp>

namespace tapegrad {

// softplus(x) = log(1 + e^x), a smooth ReLU. Its slope is sigmoid(x).
struct Softplus {
  static constexpr auto name = "softplus";
  template <class V>
  static V value(V x) {
    return max(x, 0) + log1p(exp(-abs(x)));
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * sigmoid(x); }
};
TAPEGRAD_BUILT_IN(Softplus, Arg);
inline Var softplus(Arg x) { return elementwise<Softplus>(x); }

}  // namespace tapegrad
