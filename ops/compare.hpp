// Comparisons, and the ops that choose between their inputs.
#pragma once

#include <tapegrad/ops/arithmetic.hpp>

namespace tapegrad {

struct Less : Flat {
  static constexpr auto name = "less";
  static constexpr bool is_cheap = true;
  static auto value(auto a, auto b) { return where(a < b, 1, 0); }
};
TAPEGRAD_BUILT_IN(Less, Arg, Arg);
inline Mask operator<(Arg a, Arg b) { return Mask(elementwise<Less>(a, b), a.site); }
inline Mask operator>(Arg a, Arg b) { return Arg(b, a.site) < a; }

struct LessEqual : Flat {
  static constexpr auto name = "less_equal";
  static constexpr bool is_cheap = true;
  static auto value(auto a, auto b) { return where(a <= b, 1, 0); }
};
TAPEGRAD_BUILT_IN(LessEqual, Arg, Arg);
inline Mask operator<=(Arg a, Arg b) { return Mask(elementwise<LessEqual>(a, b), a.site); }
inline Mask operator>=(Arg a, Arg b) { return Arg(b, a.site) <= a; }

struct Equal : Flat {
  static constexpr auto name = "equal";
  static constexpr bool is_cheap = true;
  static auto value(auto a, auto b) { return where(a == b, 1, 0); }
};
TAPEGRAD_BUILT_IN(Equal, Arg, Arg);
inline Mask operator==(Arg a, Arg b) { return Mask(elementwise<Equal>(a, b), a.site); }

struct NotEqual : Flat {
  static constexpr auto name = "not_equal";
  static constexpr bool is_cheap = true;
  static auto value(auto a, auto b) { return where(a != b, 1, 0); }
};
TAPEGRAD_BUILT_IN(NotEqual, Arg, Arg);
inline Mask operator!=(Arg a, Arg b) { return Mask(elementwise<NotEqual>(a, b), a.site); }

// Arithmetic on two masks is that of their ones and zeros.
template <std::same_as<Mask> M>
Var operator+(M a, M b) {
  return Var(a) + Var(b);
}
template <std::same_as<Mask> M>
Var operator-(M a, M b) {
  return Var(a) - Var(b);
}
template <std::same_as<Mask> M>
Var operator*(M a, M b) {
  return Var(a) * Var(b);
}

inline Mask operator&(Mask a, Mask b) { return Mask(a.flags() * Var(b), a.flags().site); }
inline Mask operator|(Mask a, Mask b) { return Mask(Var(a.flags() + Var(b) > 0), a.flags().site); }
inline Mask operator^(Mask a, Mask b) { return a.flags() != Var(b); }
inline Mask operator!(Mask a) { return a.flags() == 0; }
inline Mask operator~(Mask a) { return !a; }
inline Mask isnan(Arg x) { return x != x; }  // NOLINT(misc-redundant-expression)
inline Mask isfinite(Arg x) { return (x > -HUGE_VAL) & (x < HUGE_VAL); }
inline Mask isinf(Arg x) { return (x == -HUGE_VAL) | (x == HUGE_VAL); }

// What `own` gets of the gradient g of max(own, other): nothing if it loses, and half in a tie.
struct Share {
  static constexpr auto name = "share";
  static constexpr bool is_cheap = true, zero_is_no_gradient = true;
  static constexpr auto algebra = Algebra::choice;
  static auto value(auto g, auto own, auto other) {
    return where(own < other, 0, where(own == other, 0.5 * g, g));
  }
  template <class V>
  static V vjp(int k, V of_share, V /*y*/, V /*g*/, V own, V other) {
    return k == 0 ? of(of_share, own, other) : V{};
  }
  static auto of(auto g, auto own, auto other) { return value(g, own, other); }
  static Var of(Var g, Var own, Var other);
};
TAPEGRAD_BUILT_IN(Share, Arg, Arg, Arg);
inline Var Share::of(Var g, Var own, Var other) { return elementwise<Share>(g, own, other); }

struct Maximum {
  static constexpr auto name = "maximum";
  static constexpr bool is_cheap = true, zero_is_no_gradient = true;
  static auto value(auto a, auto b) { return max(a, b); }
  static auto vjp(int k, auto g, auto /*y*/, auto a, auto b) {
    return k == 0 ? Share::of(g, a, b) : Share::of(g, b, a);
  }
};
TAPEGRAD_BINARY_OP(Maximum, maximum)

struct Minimum {
  static constexpr auto name = "minimum";
  static constexpr bool is_cheap = true, zero_is_no_gradient = true;
  static auto value(auto a, auto b) { return min(a, b); }
  static auto vjp(int k, auto g, auto /*y*/, auto a, auto b) {
    return k == 0 ? Share::of(g, b, a) : Share::of(g, a, b);
  }
};
TAPEGRAD_BINARY_OP(Minimum, minimum)

// x limited to [low, high]. On a bound, the gradient goes to x.
struct Clamp {
  static constexpr auto name = "clamp";
  static auto value(auto x, auto low, auto high) { return min(max(x, low), high); }
  static auto vjp(int k, auto g, auto /*y*/, auto x, auto low, auto high) {
    if (k == 0) return where((x >= low) & (x <= high), g, 0);
    return where(k == 1 ? (x < low) & (low < high) : (x > high) | (high < low), g, 0);
  }
};
TAPEGRAD_BUILT_IN(Clamp, Arg, Arg, Arg);
inline Var clamp(Arg x, Arg low, Arg high) { return elementwise<Clamp>(x, low, high); }
TAPEGRAD_ON_NUMBERS(Clamp, clamp)

}  // namespace tapegrad
