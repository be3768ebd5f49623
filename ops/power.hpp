// Powers and roots.
#pragma once

#include <tapegrad/ops/compare.hpp>
#include <tapegrad/ops/exponential.hpp>

namespace tapegrad {

inline Var pow(Arg a, Arg b);

struct Sqrt {
  static constexpr auto name = "sqrt";
  template <class V>
  static V value(V x) {
    return sqrt(x);
  }
  static Var vjp(Var g, Var y, Var /*x*/) { return g / (2 * y); }
};
TAPEGRAD_BUILT_IN(Sqrt, Arg);
inline Var sqrt(Arg x) { return elementwise<Sqrt>(x); }

inline Var rsqrt(Arg x) { return reciprocal({sqrt(x), x.site}); }

struct Cbrt {
  static constexpr auto name = "cbrt";
  template <class V>
  static V value(V x) {
    return cbrt(x);
  }
  static Var vjp(Var g, Var y, Var /*x*/) { return g / (3 * square(y)); }
};
TAPEGRAD_BUILT_IN(Cbrt, Arg);
inline Var cbrt(Arg x) { return elementwise<Cbrt>(x); }

// a^b changes by b a^(b-1) with a, and by a^b log a with b. As in PyTorch, the first is 0 where
// b = 0, and the second is 0 where a = 0 and b >= 0: the arguments are moved off those poles.
struct Pow {
  static constexpr auto name = "pow";
  template <class V>
  static V value(V a, V b) {
    return pow(a, b);
  }
  static Var vjp(int wrt, Var g, Var y, Var a, Var b) {
    if (wrt == 0) return g * (b * pow(where((b != 0) | (square(a) > 0), a, 1), b - 1));
    return g * (y * log(where((a == 0) & (b >= 0), 1, a)));
  }
};
TAPEGRAD_BUILT_IN(Pow, Arg, Arg);
inline Var pow(Arg a, Arg b) { return elementwise<Pow>(a, b); }

// sqrt(a^2 + b^2) without overflow.
struct Hypot {
  static constexpr auto name = "hypot";
  template <class V>
  static V value(V a, V b) {
    return hypot(a, b);
  }
  static Var vjp(int wrt, Var g, Var y, Var a, Var b) { return g * ((wrt == 0 ? a : b) / y); }
};
TAPEGRAD_BUILT_IN(Hypot, Arg, Arg);
inline Var hypot(Arg a, Arg b) { return elementwise<Hypot>(a, b); }

}  // namespace tapegrad
