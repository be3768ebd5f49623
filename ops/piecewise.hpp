// Functions with steps or kinks. The slope of a step is taken to be 0, at the step too.
#pragma once

#include <tapegrad/ops/compare.hpp>

namespace tapegrad {

// 1 for x > 0, else 0: the perceptron's threshold.
struct Step : Flat {
  static constexpr auto name = "step";
  static auto value(auto x) { return where(x > 0, 1, where(isnan(x), x, 0)); }
};
TAPEGRAD_UNARY_OP(Step, step)

struct Sign : Flat {
  static constexpr auto name = "sign";
  static auto value(auto x) { return where(x > 0, 1, where(x < 0, -1, 0)); }
};
TAPEGRAD_UNARY_OP(Sign, sign)

// |x| has slope 0 at 0.
struct Abs {
  static constexpr auto name = "abs";
  static auto value(auto x) { return abs(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * sign(x); }
};
TAPEGRAD_UNARY_OP(Abs, abs)
inline Var fabs(Arg x) { return abs(x); }
TAPEGRAD_ON_NUMBERS(Abs, fabs)

struct Floor : Flat {
  static constexpr auto name = "floor";
  static auto value(auto x) { return floor(x); }
};
TAPEGRAD_UNARY_OP(Floor, floor)

struct Ceil : Flat {
  static constexpr auto name = "ceil";
  static auto value(auto x) { return ceil(x); }
};
TAPEGRAD_UNARY_OP(Ceil, ceil)

struct Trunc : Flat {
  static constexpr auto name = "trunc";
  static auto value(auto x) { return trunc(x); }
};
TAPEGRAD_UNARY_OP(Trunc, trunc)

// Halves go to the even neighbour, as in NumPy.
struct Round : Flat {
  static constexpr auto name = "round";
  static auto value(auto x) { return rint(x); }
};
TAPEGRAD_UNARY_OP(Round, round)

// a - b trunc(a / b).
struct Fmod {
  static constexpr auto name = "fmod";
  static auto value(auto a, auto b) { return fmod(a, b); }
  static auto vjp(int k, auto g, auto /*y*/, auto a, auto b) {
    return k == 0 ? g : -g * trunc(a / b);
  }
};
TAPEGRAD_BINARY_OP(Fmod, fmod)

// |a| with the sign of b.
struct Copysign {
  static constexpr auto name = "copysign";
  static constexpr bool zero_is_no_gradient = true;
  static auto value(auto a, auto b) { return copysign(a, b); }
  template <class V>
  static V vjp(int k, V g, V y, V a, V /*b*/) {
    return k == 0 ? g * where(a == 0, 0, y / a) : V{};
  }
};
TAPEGRAD_BINARY_OP(Copysign, copysign)

}  // namespace tapegrad
