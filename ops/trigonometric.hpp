// Circular functions and their inverses.
#pragma once

#include <tapegrad/ops/power.hpp>

namespace tapegrad {

inline Var cos(Arg x);

struct Sin {
  static constexpr auto name = "sin";
  template <class V>
  static V value(V x) {
    return sin(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * cos(x); }
};
TAPEGRAD_BUILT_IN(Sin, Arg);
inline Var sin(Arg x) { return elementwise<Sin>(x); }

struct Cos {
  static constexpr auto name = "cos";
  template <class V>
  static V value(V x) {
    return cos(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return -g * sin(x); }
};
TAPEGRAD_BUILT_IN(Cos, Arg);
inline Var cos(Arg x) { return elementwise<Cos>(x); }

struct Tan {
  static constexpr auto name = "tan";
  template <class V>
  static V value(V x) {
    return tan(x);
  }
  static Var vjp(Var g, Var y, Var /*x*/) { return g * (1 + square(y)); }
};
TAPEGRAD_BUILT_IN(Tan, Arg);
inline Var tan(Arg x) { return elementwise<Tan>(x); }

struct Asin {
  static constexpr auto name = "asin";
  template <class V>
  static V value(V x) {
    return asin(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / sqrt((1 - x) * (1 + x)); }
};
TAPEGRAD_BUILT_IN(Asin, Arg);
inline Var asin(Arg x) { return elementwise<Asin>(x); }

struct Acos {
  static constexpr auto name = "acos";
  template <class V>
  static V value(V x) {
    return acos(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return -g / sqrt((1 - x) * (1 + x)); }
};
TAPEGRAD_BUILT_IN(Acos, Arg);
inline Var acos(Arg x) { return elementwise<Acos>(x); }

struct Atan {
  static constexpr auto name = "atan";
  template <class V>
  static V value(V x) {
    return atan(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / (1 + square(x)); }
};
TAPEGRAD_BUILT_IN(Atan, Arg);
inline Var atan(Arg x) { return elementwise<Atan>(x); }

// The angle of the point (b, a). At the origin its gradient is 0.
struct Atan2 {
  static constexpr auto name = "atan2";
  template <class V>
  static V value(V a, V b) {
    return atan2(a, b);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b) {
    const Var size = square(a) + square(b);
    return g * ((wrt == 0 ? b : -a) / where(size == 0, 1, size));
  }
};
TAPEGRAD_BUILT_IN(Atan2, Arg, Arg);
inline Var atan2(Arg a, Arg b) { return elementwise<Atan2>(a, b); }

}  // namespace tapegrad
