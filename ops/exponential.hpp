// Exponentials and logarithms.
#pragma once

#include <numbers>

#include <tapegrad/ops/arithmetic.hpp>

namespace tapegrad {

struct Exp {
  static constexpr auto name = "exp";
  static auto value(auto x) { return exp(x); }
  static auto vjp(auto g, auto y, auto /*x*/) { return g * y; }
};
TAPEGRAD_UNARY_OP(Exp, exp)

struct Exp2 {
  static constexpr auto name = "exp2";
  static auto value(auto x) { return exp2(x); }
  static auto vjp(auto g, auto y, auto /*x*/) { return g * y * std::numbers::ln2; }
};
TAPEGRAD_UNARY_OP(Exp2, exp2)

// e^x - 1, accurate near 0.
struct Expm1 {
  static constexpr auto name = "expm1";
  static auto value(auto x) { return expm1(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * exp(x); }
};
TAPEGRAD_UNARY_OP(Expm1, expm1)

struct Log {
  static constexpr auto name = "log";
  static auto value(auto x) { return log(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / x; }
};
TAPEGRAD_UNARY_OP(Log, log)

struct Log2 {
  static constexpr auto name = "log2";
  static auto value(auto x) { return log2(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / x * std::numbers::log2e; }
};
TAPEGRAD_UNARY_OP(Log2, log2)

struct Log10 {
  static constexpr auto name = "log10";
  static auto value(auto x) { return log10(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / x * std::numbers::log10e; }
};
TAPEGRAD_UNARY_OP(Log10, log10)

// log(1 + x), accurate near 0.
struct Log1p {
  static constexpr auto name = "log1p";
  static auto value(auto x) { return log1p(x); }
  static auto vjp(auto g, auto /*y*/, auto x) { return g / (1 + x); }
};
TAPEGRAD_UNARY_OP(Log1p, log1p)

}  // namespace tapegrad
