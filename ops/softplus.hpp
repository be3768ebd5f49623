#pragma once

#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/sigmoid.hpp>

namespace tapegrad {

// softplus(x) = log(1 + e^x), a smooth ReLU. Its slope is sigmoid(x).
struct Softplus {
  static constexpr auto name = "softplus";
  template <class V>
  static V value(V x) {
    return max(x, 0) + log1p(exp(-abs(x)));
  }
  template <class V>
  static V vjp(V g, V /*y*/, V x) {
    return g * sigmoid(x);
  }
};
TAPEGRAD_UNARY_OP(Softplus, softplus)

// log(sigmoid(x)).
struct LogSigmoid {
  static auto value(auto x) { return -softplus(-x); }
};
TAPEGRAD_UNARY_FORMULA(LogSigmoid, log_sigmoid)

// log(e^a + e^b), without overflow.
struct Logaddexp {
  static constexpr auto name = "logaddexp";
  template <class V>
  static V value(V a, V b) {
    return max(a, b) + log1p(exp(where(a == b, 0, -abs(a - b))));  // equal infinities too
  }
  template <class V>
  static V vjp(int k, V g, V /*y*/, V a, V b) {
    return g * sigmoid(where((a == b) & (abs(a) == HUGE_VAL), 0, k == 0 ? a - b : b - a));
  }
};
TAPEGRAD_BINARY_OP(Logaddexp, logaddexp)

}  // namespace tapegrad
