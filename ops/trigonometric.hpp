// Circular functions and their inverses.
#pragma once

#include <tapegrad/ops/power.hpp>

namespace tapegrad {

struct Sin {
  static constexpr auto name = "sin";
  static auto value(auto x) { return sin(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * cos(x); }
};
TAPEGRAD_UNARY_OP(Sin, sin)

struct Cos {
  static constexpr auto name = "cos";
  static auto value(auto x) { return cos(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return -g * sin(x); }
};
TAPEGRAD_UNARY_OP(Cos, cos)

struct Tan {
  static constexpr auto name = "tan";
  static auto value(auto x) { return tan(x); }
  static auto vjp(auto g, auto y, auto /*x*/) { return g * (1 + square(y)); }
};
TAPEGRAD_UNARY_OP(Tan, tan)

struct Asin {
  static constexpr auto name = "asin";
  static auto value(auto x) { return asin(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / sqrt((1 - x) * (1 + x)); }
};
TAPEGRAD_UNARY_OP(Asin, asin)

struct Acos {
  static constexpr auto name = "acos";
  static auto value(auto x) { return acos(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return -g / sqrt((1 - x) * (1 + x)); }
};
TAPEGRAD_UNARY_OP(Acos, acos)

struct Atan {
  static constexpr auto name = "atan";
  static auto value(auto x) { return atan(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / (1 + square(x)); }
};
TAPEGRAD_UNARY_OP(Atan, atan)

// The angle of the point (b, a). At the origin its gradient is 0.
struct Atan2 {
  static constexpr auto name = "atan2";
  static auto value(auto a, auto b) { return atan2(a, b); }
  template <class V>
  static V vjp(int k, V g, V /*y*/, V a, V b) {
    const V radius = hypot(a, b), r = where(radius == 0, 1, radius);
    return g * ((k == 0 ? b : -a) / r / r);
  }
};
TAPEGRAD_BINARY_OP(Atan2, atan2)

}  // namespace tapegrad
