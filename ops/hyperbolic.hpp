// Hyperbolic functions and their inverses.
#pragma once

#include <tapegrad/ops/power.hpp>

namespace tapegrad {

inline Var cosh(Arg x);

struct Tanh {
  static constexpr auto name = "tanh";
  template <class V>
  static V value(V x) {
    return tanh(x);
  }
  static Var vjp(Var g, Var y, Var /*x*/) { return g * (1 - square(y)); }
};
TAPEGRAD_BUILT_IN(Tanh, Arg);
inline Var tanh(Arg x) { return elementwise<Tanh>(x); }

struct Sinh {
  static constexpr auto name = "sinh";
  template <class V>
  static V value(V x) {
    return sinh(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * cosh(x); }
};
TAPEGRAD_BUILT_IN(Sinh, Arg);
inline Var sinh(Arg x) { return elementwise<Sinh>(x); }

struct Cosh {
  static constexpr auto name = "cosh";
  template <class V>
  static V value(V x) {
    return cosh(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * sinh(x); }
};
TAPEGRAD_BUILT_IN(Cosh, Arg);
inline Var cosh(Arg x) { return elementwise<Cosh>(x); }

struct Asinh {
  static constexpr auto name = "asinh";
  template <class V>
  static V value(V x) {
    return asinh(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / hypot(x, 1); }
};
TAPEGRAD_BUILT_IN(Asinh, Arg);
inline Var asinh(Arg x) { return elementwise<Asinh>(x); }

struct Acosh {
  static constexpr auto name = "acosh";
  template <class V>
  static V value(V x) {
    return acosh(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / sqrt(fma(x, x, -1)); }
};
TAPEGRAD_BUILT_IN(Acosh, Arg);
inline Var acosh(Arg x) { return elementwise<Acosh>(x); }

struct Atanh {
  static constexpr auto name = "atanh";
  template <class V>
  static V value(V x) {
    return atanh(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / ((1 - x) * (1 + x)); }
};
TAPEGRAD_BUILT_IN(Atanh, Arg);
inline Var atanh(Arg x) { return elementwise<Atanh>(x); }

}  // namespace tapegrad
