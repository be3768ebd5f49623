// The error function, 2 / sqrt(pi) times the integral of e^(-t^2) from 0 to x, and 1 minus it.
#pragma once

#include <tapegrad/ops/exponential.hpp>

namespace tapegrad {

struct Erf {
  static constexpr auto name = "erf";
  template <class V>
  static V value(V x) {
    return erf(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) {
    return g * (2 * std::numbers::inv_sqrtpi * exp(-square(x)));
  }
};
TAPEGRAD_BUILT_IN(Erf, Arg);
inline Var erf(Arg x) { return elementwise<Erf>(x); }

struct Erfc {
  static constexpr auto name = "erfc";
  template <class V>
  static V value(V x) {
    return erfc(x);
  }
  static Var vjp(Var g, Var y, Var x) { return -Erf::vjp(g, y, x); }
};
TAPEGRAD_BUILT_IN(Erfc, Arg);
inline Var erfc(Arg x) { return elementwise<Erfc>(x); }

}  // namespace tapegrad
