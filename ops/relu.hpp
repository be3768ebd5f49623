// The rectifier and its leaky relatives. At 0 each has the slope of its negative side.
#pragma once

#include <tapegrad/ops/compare.hpp>
#include <tapegrad/ops/exponential.hpp>

namespace tapegrad {

struct Relu {
  static constexpr auto name = "relu";
  template <class V>
  static V value(V x) {
    return where(x < 0, 0, x);
  }
  static Var vjp(Var g, Var y, Var /*x*/) { return where(y <= 0, 0, g); }
};
TAPEGRAD_BUILT_IN(Relu, Arg);
inline Var relu(Arg x) { return elementwise<Relu>(x); }

// x for x > 0, else slope * x.
struct LeakyRelu {
  static constexpr auto name = "leaky_relu";
  template <class V>
  static V value(V x, V slope) {
    return where(x > 0, x, slope * x);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var x, Var slope) {
    return wrt == 0 ? where(x > 0, g, slope * g) : where(x > 0, 0, g * x);
  }
};
TAPEGRAD_BUILT_IN(LeakyRelu, Arg, Arg);
inline Var leaky_relu_with(Arg x, Arg slope) { return elementwise<LeakyRelu>(x, slope); }

inline Var leaky_relu(Arg x) { return leaky_relu_with(x, 0.01); }

// x for x > 0, else e^x - 1.
struct Elu {
  static constexpr auto name = "elu";
  template <class V>
  static V value(V x) {
    return where(x > 0, x, expm1(x));
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * exp(where(x > 0, 0, x)); }
};
TAPEGRAD_BUILT_IN(Elu, Arg);
inline Var elu(Arg x) { return elementwise<Elu>(x); }

// x for x > 0, else alpha (e^x - 1).
inline Var elu_with(Arg x, Arg alpha) {
  const Caller caller(x);
  return leaky_relu_with(elu(x), alpha);
}

}  // namespace tapegrad
