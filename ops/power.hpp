// Powers and roots.
#pragma once

#include <tapegrad/ops/compare.hpp>
#include <tapegrad/ops/exponential.hpp>

namespace tapegrad {

struct Sqrt {
  static constexpr auto name = "sqrt";
  static auto value(auto x) { return sqrt(x); }
  static auto vjp(auto g, auto y, auto /*x*/) { return g / (2 * y); }
};
TAPEGRAD_UNARY_OP(Sqrt, sqrt)

struct Rsqrt {
  static auto value(auto x) { return 1 / sqrt(x); }
};
TAPEGRAD_UNARY_FORMULA(Rsqrt, rsqrt)

struct Cbrt {
  static constexpr auto name = "cbrt";
  static auto value(auto x) { return cbrt(x); }
  static auto vjp(auto g, auto y, auto /*x*/) { return g / (3 * square(y)); }
};
TAPEGRAD_UNARY_OP(Cbrt, cbrt)

// a^b changes by b a^(b-1) with a, and by a^b log a with b. As in PyTorch, the first is 0 where
// b = 0, and the second is 0 where a = 0 and b >= 0: the arguments are moved off those poles.
struct Pow {
  static constexpr auto name = "pow";
  static auto value(auto a, auto b) { return pow(a, b); }
  static auto vjp(int k, auto g, auto y, auto a, auto b) {
    if (k == 0) return g * (b * pow(where((b != 0) | (square(a) > 0), a, 1), b - 1));
    return g * (y * log(where((a == 0) & (b >= 0), 1, a)));
  }
};
TAPEGRAD_BINARY_OP(Pow, pow)

// sqrt(a^2 + b^2) without overflow. At the origin its gradient is 0.
struct Hypot {
  static constexpr auto name = "hypot";
  static auto value(auto a, auto b) { return hypot(a, b); }
  static auto vjp(int k, auto g, auto y, auto a, auto b) {
    return g * ((k == 0 ? a : b) / where(y == 0, 1, y));
  }
};
TAPEGRAD_BINARY_OP(Hypot, hypot)

}  // namespace tapegrad
