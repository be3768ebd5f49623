// Functions with steps or kinks. The slope of a step is taken to be 0, at the step too.
#pragma once

#include <tapegrad/ops/compare.hpp>

namespace tapegrad {

// 1 for x > 0, else 0: the perceptron's threshold.
struct Step {
  static constexpr auto name = "step";
  template <class V>
  static V value(V x) {
    return where(x > 0, 1, where(isnan(x), x, 0));
  }
  static Var vjp(Var /*g*/, Var /*y*/, Var /*x*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Step, Arg);
inline Var step(Arg x) { return elementwise<Step>(x); }

struct Sign {
  static constexpr auto name = "sign";
  template <class V>
  static V value(V x) {
    return where(x > 0, 1, where(x < 0, -1, V(0)));
  }
  static Var vjp(Var /*g*/, Var /*y*/, Var /*x*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Sign, Arg);
inline Var sign(Arg x) { return elementwise<Sign>(x); }

// |x| has slope 0 at 0.
struct Abs {
  static constexpr auto name = "abs";
  template <class V>
  static V value(V x) {
    return abs(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * sign(x); }
};
TAPEGRAD_BUILT_IN(Abs, Arg);
inline Var abs(Arg x) { return elementwise<Abs>(x); }

inline Var fabs(Arg x) { return abs(x); }

struct Floor {
  static constexpr auto name = "floor";
  template <class V>
  static V value(V x) {
    return floor(x);
  }
  static Var vjp(Var /*g*/, Var /*y*/, Var /*x*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Floor, Arg);
inline Var floor(Arg x) { return elementwise<Floor>(x); }

struct Ceil {
  static constexpr auto name = "ceil";
  template <class V>
  static V value(V x) {
    return ceil(x);
  }
  static Var vjp(Var /*g*/, Var /*y*/, Var /*x*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Ceil, Arg);
inline Var ceil(Arg x) { return elementwise<Ceil>(x); }

struct Trunc {
  static constexpr auto name = "trunc";
  template <class V>
  static V value(V x) {
    return trunc(x);
  }
  static Var vjp(Var /*g*/, Var /*y*/, Var /*x*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Trunc, Arg);
inline Var trunc(Arg x) { return elementwise<Trunc>(x); }

// Halves go to the even neighbour, as in NumPy.
struct Round {
  static constexpr auto name = "round";
  template <class V>
  static V value(V x) {
    return rint(x);
  }
  static Var vjp(Var /*g*/, Var /*y*/, Var /*x*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Round, Arg);
inline Var round(Arg x) { return elementwise<Round>(x); }

// a - b trunc(a / b).
struct Fmod {
  static constexpr auto name = "fmod";
  template <class V>
  static V value(V a, V b) {
    return fmod(a, b);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b) {
    return wrt == 0 ? g : -g * trunc(a / b);
  }
};
TAPEGRAD_BUILT_IN(Fmod, Arg, Arg);
inline Var fmod(Arg a, Arg b) { return elementwise<Fmod>(a, b); }

// |a| with the sign of b.
struct Copysign {
  static constexpr auto name = "copysign";
  template <class V>
  static V value(V a, V b) {
    return copysign(a, b);
  }
  static Var vjp(int wrt, Var g, Var y, Var a, Var /*b*/) {
    return wrt == 0 ? g * where(a == 0, 0, y / a) : Var{};
  }
};
TAPEGRAD_BUILT_IN(Copysign, Arg, Arg);
inline Var copysign(Arg a, Arg b) { return elementwise<Copysign>(a, b); }

}  // namespace tapegrad
