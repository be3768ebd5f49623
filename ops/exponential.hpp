// Exponentials and logarithms.
#pragma once

#include <numbers>

#include <tapegrad/ops/arithmetic.hpp>

namespace tapegrad {

struct Exp {
  static constexpr auto name = "exp";
  template <class V>
  static V value(V x) {
    return exp(x);
  }
  static Var vjp(Var g, Var y, Var /*x*/) { return g * y; }
};
TAPEGRAD_BUILT_IN(Exp, Arg);
inline Var exp(Arg x) { return elementwise<Exp>(x); }

struct Exp2 {
  static constexpr auto name = "exp2";
  template <class V>
  static V value(V x) {
    return exp2(x);
  }
  static Var vjp(Var g, Var y, Var /*x*/) { return g * y * std::numbers::ln2; }
};
TAPEGRAD_BUILT_IN(Exp2, Arg);
inline Var exp2(Arg x) { return elementwise<Exp2>(x); }

// e^x - 1, accurate near 0.
struct Expm1 {
  static constexpr auto name = "expm1";
  template <class V>
  static V value(V x) {
    return expm1(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * exp(x); }
};
TAPEGRAD_BUILT_IN(Expm1, Arg);
inline Var expm1(Arg x) { return elementwise<Expm1>(x); }

struct Log {
  static constexpr auto name = "log";
  template <class V>
  static V value(V x) {
    return log(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / x; }
};
TAPEGRAD_BUILT_IN(Log, Arg);
inline Var log(Arg x) { return elementwise<Log>(x); }

struct Log2 {
  static constexpr auto name = "log2";
  template <class V>
  static V value(V x) {
    return log2(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / (x * std::numbers::ln2); }
};
TAPEGRAD_BUILT_IN(Log2, Arg);
inline Var log2(Arg x) { return elementwise<Log2>(x); }

struct Log10 {
  static constexpr auto name = "log10";
  template <class V>
  static V value(V x) {
    return log10(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / (x * std::numbers::ln10); }
};
TAPEGRAD_BUILT_IN(Log10, Arg);
inline Var log10(Arg x) { return elementwise<Log10>(x); }

// log(1 + x), accurate near 0.
struct Log1p {
  static constexpr auto name = "log1p";
  template <class V>
  static V value(V x) {
    return log1p(x);
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g / (1 + x); }
};
TAPEGRAD_BUILT_IN(Log1p, Arg);
inline Var log1p(Arg x) { return elementwise<Log1p>(x); }

}  // namespace tapegrad
