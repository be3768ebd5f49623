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

// log(sigmoid(x)).
inline Var log_sigmoid(Arg x) {
  const Caller caller(x);
  return -softplus(-x);
}

// log(e^a + e^b), without overflow.
struct Logaddexp {
  static constexpr auto name = "logaddexp";
  template <class V>
  static V value(V a, V b) {
    return max(a, b) + log1p(exp(where(a == b, 0, -abs(a - b))));  // equal infinities too
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b) {
    return g * sigmoid(wrt == 0 ? a - b : b - a);
  }
};
TAPEGRAD_BUILT_IN(Logaddexp, Arg, Arg);
inline Var logaddexp(Arg a, Arg b) { return elementwise<Logaddexp>(a, b); }

}  // namespace tapegrad
