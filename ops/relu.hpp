// The rectifier and its leaky relatives. At 0 each has the slope of its negative side.
#pragma once

#include <tapegrad/ops/compare.hpp>
#include <tapegrad/ops/exponential.hpp>

namespace tapegrad {

struct Relu {
  static constexpr auto name = "relu";
  static auto value(auto x) { return where(x < 0, 0, x); }
  static auto vjp(auto g, auto y, auto /*x*/) { return where(y <= 0, 0, g); }
};
TAPEGRAD_UNARY_OP(Relu, relu)

// x for x > 0, else slope * x.
struct LeakyRelu {
  static constexpr auto name = "leaky_relu";
  static auto value(auto x, auto slope) { return where(x > 0, x, slope * x); }
  static auto vjp(int k, auto g, auto /*y*/, auto x, auto slope) {
    return k == 0 ? where(x > 0, g, slope * g) : where(x > 0, 0, g * x);
  }
};
TAPEGRAD_BINARY_OP(LeakyRelu, leaky_relu_with)

struct SlightlyLeakyRelu {
  static auto value(auto x) { return leaky_relu_with(x, 0.01); }
};
TAPEGRAD_UNARY_FORMULA(SlightlyLeakyRelu, leaky_relu)

// x for x > 0, else e^x - 1.
struct Elu {
  static constexpr auto name = "elu";
  static auto value(auto x) { return where(x > 0, x, expm1(x)); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * exp(where(x > 0, 0, x)); }
};
TAPEGRAD_UNARY_OP(Elu, elu)

// x for x > 0, else alpha (e^x - 1).
inline Var elu_with(Arg x, Arg alpha) {
  const Caller caller(x);
  return leaky_relu_with(elu(x), alpha);
}

}  // namespace tapegrad
