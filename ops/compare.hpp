// Comparisons, and the ops that choose between their inputs.
#pragma once

#include <tapegrad/ops/arithmetic.hpp>

namespace tapegrad {

struct Less {
  static constexpr auto name = "less";
  template <class V>
  static V value(V a, V b) {
    return where(a < b, 1, 0);
  }
  static Var vjp(int /*wrt*/, Var /*g*/, Var /*y*/, Var /*a*/, Var /*b*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Less, Arg, Arg);
inline Mask operator<(Arg a, Arg b) { return Mask(elementwise<Less>(a, b)); }
inline Mask operator>(Arg a, Arg b) { return b < a; }

struct LessEqual {
  static constexpr auto name = "less_equal";
  template <class V>
  static V value(V a, V b) {
    return where(a <= b, 1, 0);
  }
  static Var vjp(int /*wrt*/, Var /*g*/, Var /*y*/, Var /*a*/, Var /*b*/) { return {}; }
};
TAPEGRAD_BUILT_IN(LessEqual, Arg, Arg);
inline Mask operator<=(Arg a, Arg b) { return Mask(elementwise<LessEqual>(a, b)); }
inline Mask operator>=(Arg a, Arg b) { return b <= a; }

struct Equal {
  static constexpr auto name = "equal";
  template <class V>
  static V value(V a, V b) {
    return where(a == b, 1, 0);
  }
  static Var vjp(int /*wrt*/, Var /*g*/, Var /*y*/, Var /*a*/, Var /*b*/) { return {}; }
};
TAPEGRAD_BUILT_IN(Equal, Arg, Arg);
inline Mask operator==(Arg a, Arg b) { return Mask(elementwise<Equal>(a, b)); }

struct NotEqual {
  static constexpr auto name = "not_equal";
  template <class V>
  static V value(V a, V b) {
    return where(a != b, 1, 0);
  }
  static Var vjp(int /*wrt*/, Var /*g*/, Var /*y*/, Var /*a*/, Var /*b*/) { return {}; }
};
TAPEGRAD_BUILT_IN(NotEqual, Arg, Arg);
inline Mask operator!=(Arg a, Arg b) { return Mask(elementwise<NotEqual>(a, b)); }

inline Mask operator&(Mask a, Mask b) { return Mask(Var(a) * Var(b)); }
inline Mask operator|(Mask a, Mask b) { return Var(a) + Var(b) > 0; }
inline Mask operator^(Mask a, Mask b) { return Var(a) != Var(b); }
inline Mask operator!(Mask a) { return Var(a) == 0; }
inline Mask operator~(Mask a) { return !a; }
inline Mask isnan(Arg x) { return x != x; }  // NOLINT(misc-redundant-expression)
inline Mask isfinite(Arg x) { return (x > -HUGE_VAL) & (x < HUGE_VAL); }
inline Mask isinf(Arg x) { return (x == -HUGE_VAL) | (x == HUGE_VAL); }

// The gradient of a choice between two values: none for the loser, and half each in a tie.
inline Var share_of_choice(Var g, Mask loses, Mask ties) {
  return where(loses, 0, where(ties, 0.5 * g, g));
}

struct Maximum {
  static constexpr auto name = "maximum";
  template <class V>
  static V value(V a, V b) {
    return max(a, b);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b) {
    return share_of_choice(g, wrt == 0 ? a < b : b < a, a == b);
  }
};
TAPEGRAD_BUILT_IN(Maximum, Arg, Arg);
inline Var maximum(Arg a, Arg b) { return elementwise<Maximum>(a, b); }

struct Minimum {
  static constexpr auto name = "minimum";
  template <class V>
  static V value(V a, V b) {
    return min(a, b);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b) {
    return share_of_choice(g, wrt == 0 ? b < a : a < b, a == b);
  }
};
TAPEGRAD_BUILT_IN(Minimum, Arg, Arg);
inline Var minimum(Arg a, Arg b) { return elementwise<Minimum>(a, b); }

// x limited to [low, high]. On a bound, the gradient goes to x.
struct Clamp {
  static constexpr auto name = "clamp";
  template <class V>
  static V value(V x, V low, V high) {
    return min(max(x, low), high);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var x, Var low, Var high) {
    if (wrt == 0) return where((x >= low) & (x <= high), g, 0);
    return where(wrt == 1 ? (x < low) & (low < high) : (x > high) | (high < low), g, 0);
  }
};
TAPEGRAD_BUILT_IN(Clamp, Arg, Arg, Arg);
inline Var clamp(Arg x, Arg low, Arg high) { return elementwise<Clamp>(x, low, high); }

}  // namespace tapegrad
