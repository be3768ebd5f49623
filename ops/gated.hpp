// Activations that multiply x by a smooth gate between 0 and 1.
#pragma once

#include <tapegrad/ops/erf.hpp>
#include <tapegrad/ops/sigmoid.hpp>

namespace tapegrad {

// x sigmoid(x), also called swish.
struct Silu {
  static constexpr auto name = "silu";
  static auto value(auto x) { return x * sigmoid(x); }
  template <class V>
  static V vjp(V g, V y, V x) {
    const V s = sigmoid(x);
    return g * fma(y, 1 - s, s);
  }
};
TAPEGRAD_UNARY_OP(Silu, silu)

// The probability that a standard normal number is below x.
struct NormalCdf {
  static constexpr auto name = "normal_cdf";
  static auto value(auto x) { return 0.5 * erfc(x * (-std::numbers::sqrt2 / 2)); }
  static auto vjp(auto g, auto /*y*/, auto x) {
    return g * (std::numbers::inv_sqrtpi / std::numbers::sqrt2 * exp(-0.5 * square(x)));
  }
};
TAPEGRAD_UNARY_OP(NormalCdf, normal_cdf)

struct Gelu {
  static auto value(auto x) { return x * normal_cdf(x); }
};
TAPEGRAD_UNARY_FORMULA(Gelu, gelu)

// x (1 + tanh(u)) / 2 = x sigmoid(2 u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
struct GeluTanh {
  static constexpr double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static auto value(auto x) { return x * sigmoid(x * fma(square(x), 0.044715 * scale, scale)); }
};
TAPEGRAD_UNARY_FORMULA(GeluTanh, gelu_tanh)

}  // namespace tapegrad
