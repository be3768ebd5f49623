// The logarithm of the gamma function's size, and its derivative.
#pragma once

#include <tapegrad/ops/arithmetic.hpp>

namespace tapegrad {

Var digamma(Arg x);

struct Lgamma {
  static constexpr auto name = "lgamma";
  static auto value(auto x) { return lgamma(x); }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * digamma(x); }
};
TAPEGRAD_UNARY_OP(Lgamma, lgamma)

}  // namespace tapegrad
