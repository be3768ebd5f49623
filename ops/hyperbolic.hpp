// Hyperbolic functions and their inverses.
#pragma once

#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/power.hpp>

namespace tapegrad {

struct Tanh {
  static constexpr auto name = "tanh";
  static auto value(auto x) { return tanh(x); }
  static auto vjp(auto g, auto y, auto /*x*/) { return g * (1 - square(y)); }
};
TAPEGRAD_UNARY_OP(Tanh, tanh)

struct Sinh {
  static constexpr auto name = "sinh";
  static auto value(auto x) { return sinh(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * cosh(x); }
};
TAPEGRAD_UNARY_OP(Sinh, sinh)

struct Cosh {
  static constexpr auto name = "cosh";
  static auto value(auto x) { return cosh(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * sinh(x); }
};
TAPEGRAD_UNARY_OP(Cosh, cosh)

struct Asinh {
  static constexpr auto name = "asinh";
  static auto value(auto x) { return asinh(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / hypot(x, 1); }
};
TAPEGRAD_UNARY_OP(Asinh, asinh)

struct Acosh {
  static constexpr auto name = "acosh";
  static auto value(auto x) { return acosh(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / (sqrt(abs(x) - 1) * sqrt(abs(x) + 1)); }
};
TAPEGRAD_UNARY_OP(Acosh, acosh)

struct Atanh {
  static constexpr auto name = "atanh";
  static auto value(auto x) { return atanh(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / ((1 - x) * (1 + x)); }
};
TAPEGRAD_UNARY_OP(Atanh, atanh)

}  // namespace tapegrad
