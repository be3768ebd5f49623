// The error function, 2 / sqrt(pi) times the integral of e^(-t^2) from 0 to x, and 1 minus it.
#pragma once

#include <tapegrad/ops/exponential.hpp>

namespace tapegrad {

struct Erf {
  static constexpr auto name = "erf";
  static auto value(auto x) { return erf(x); }
  static auto vjp(auto g, auto /*y*/, auto x) {
    return g * (2 * std::numbers::inv_sqrtpi * exp(-square(x)));
  }
};
TAPEGRAD_UNARY_OP(Erf, erf)

struct Erfc {
  static constexpr auto name = "erfc";
  static auto value(auto x) { return erfc(x); }
  static auto vjp(auto g, auto y, auto x) { return -Erf::vjp(g, y, x); }
};
TAPEGRAD_UNARY_OP(Erfc, erfc)

}  // namespace tapegrad
