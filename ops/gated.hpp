// Activations that multiply x by a smooth gate between 0 and 1.
#pragma once

#include <tapegrad/ops/erf.hpp>
#include <tapegrad/ops/sigmoid.hpp>

namespace tapegrad {

// x sigmoid(x), also called swish.
struct Silu {
  static constexpr auto name = "silu";
  template <class V>
  static V value(V x) {
    return x * Sigmoid::value(x);
  }
  static Var vjp(Var g, Var y, Var x) {
    const Var s = sigmoid(x);
    return g * fma(y, 1 - s, s);
  }
};
TAPEGRAD_BUILT_IN(Silu, Arg);
inline Var silu(Arg x) { return elementwise<Silu>(x); }

// The probability that a standard normal number is below x.
struct NormalCdf {
  static constexpr auto name = "normal_cdf";
  template <class V>
  static V value(V x) {
    return 0.5 + 0.5 * erf(x * (std::numbers::sqrt2 / 2));
  }
  static Var vjp(Var g, Var /*y*/, Var x) {
    return g * (std::numbers::inv_sqrtpi / std::numbers::sqrt2 * exp(-0.5 * square(x)));
  }
};
TAPEGRAD_BUILT_IN(NormalCdf, Arg);
inline Var normal_cdf(Arg x) { return elementwise<NormalCdf>(x); }

inline Var gelu(Arg x) {
  const Caller caller(x);
  return x * normal_cdf(x);
}

// x (1 + tanh(u)) / 2 = x sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
inline Var gelu_tanh(Arg x) {
  constexpr double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Caller caller(x);
  return x * sigmoid(x * fma(square(x), 0.044715 * scale, scale));
}

}  // namespace tapegrad
