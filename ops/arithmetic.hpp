// Arithmetic, with NumPy broadcasting. Addition is in core/structural.hpp.
#pragma once

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad {

inline Var operator-(Arg x);
inline Var operator*(Arg a, Arg b);
inline Var operator/(Arg a, Arg b);

struct Negate {
  static constexpr auto name = "negate";
  template <class V>
  static V value(V x) {
    return -x;
  }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return -g; }
};
TAPEGRAD_BUILT_IN(Negate, Arg);
inline Var operator-(Arg x) { return elementwise<Negate>(x); }

struct Subtract {
  static constexpr auto name = "subtract";
  template <class V>
  static V value(V a, V b) {
    return a - b;
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var /*a*/, Var /*b*/) { return wrt == 0 ? g : -g; }
};
TAPEGRAD_BUILT_IN(Subtract, Arg, Arg);
inline Var operator-(Arg a, Arg b) { return elementwise<Subtract>(a, b); }

struct Multiply {
  static constexpr auto name = "multiply";
  static constexpr auto algebra = Algebra::product;
  template <class V>
  static V value(V a, V b) {
    return a * b;
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b) { return g * (wrt == 0 ? b : a); }
};
TAPEGRAD_BUILT_IN(Multiply, Arg, Arg);
inline Var operator*(Arg a, Arg b) { return elementwise<Multiply>(a, b); }

// y = a / b changes by 1 / b with a, and by -y / b with b.
struct Divide {
  static constexpr auto name = "divide";
  template <class V>
  static V value(V a, V b) {
    return a / b;
  }
  static Var vjp(int wrt, Var g, Var y, Var /*a*/, Var b) {
    return wrt == 0 ? g / b : -(g / b) * y;
  }
};
TAPEGRAD_BUILT_IN(Divide, Arg, Arg);
inline Var operator/(Arg a, Arg b) { return elementwise<Divide>(a, b); }

struct Square {
  static constexpr auto name = "square";
  template <class V>
  static V value(V x) {
    return x * x;
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * (2 * x); }
};
TAPEGRAD_BUILT_IN(Square, Arg);
inline Var square(Arg x) { return elementwise<Square>(x); }

// a * b + c in one pass.
struct Fma {
  static constexpr auto name = "fma";
  static constexpr auto algebra = Algebra::product_sum;
  template <class V>
  static V value(V a, V b, V c) {
    return fma(a, b, c);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b, Var /*c*/) {
    return wrt == 2 ? g : g * (wrt == 0 ? b : a);
  }
};
TAPEGRAD_BUILT_IN(Fma, Arg, Arg, Arg);
inline Var fma(Arg a, Arg b, Arg c) { return elementwise<Fma>(a, b, c); }

inline Var operator+(Arg x) { return x; }
inline Var& operator+=(Var& a, Arg b) { return a = Arg(a, b.site) + b; }
inline Var& operator-=(Var& a, Arg b) { return a = Arg(a, b.site) - b; }
inline Var& operator*=(Var& a, Arg b) { return a = Arg(a, b.site) * b; }
inline Var& operator/=(Var& a, Arg b) { return a = Arg(a, b.site) / b; }
inline Var& operator++(Var& x) { return x += 1; }
inline Var& operator--(Var& x) { return x -= 1; }
inline Var operator++(Var& x, int) { return std::exchange(x, x + 1); }
inline Var operator--(Var& x, int) { return std::exchange(x, x - 1); }

inline Var reciprocal(Arg x) { return Arg(1, x.site) / x; }

}  // namespace tapegrad

// Templated code asks for its number type's epsilon and infinity, and would otherwise get zeros.
template <>
struct std::numeric_limits<tapegrad::Var> : std::numeric_limits<double> {};
