// Arithmetic, with NumPy broadcasting. Addition is in core/backward/basic_ops.hpp.
#pragma once

#include <complex>

#include <tapegrad/ops/define.hpp>

namespace tapegrad {

struct Negate {
  static constexpr auto name = "negate";
  static constexpr bool is_cheap = true, is_arithmetic = true;
  static constexpr auto algebra = Algebra::negation;
  static auto value(auto x) { return -x; }
  static auto vjp(auto g, auto /*y*/, auto /*x*/) { return -g; }
};
TAPEGRAD_BUILT_IN(Negate, Arg);
TAPEGRAD_INLINE Var operator-(Arg x) { return elementwise<Negate>(x); }

struct Subtract {
  static constexpr auto name = "subtract";
  static constexpr bool is_cheap = true, is_arithmetic = true;
  static constexpr auto algebra = Algebra::difference;
  static auto value(auto a, auto b) { return a - b; }
  static auto vjp(int k, auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return k == 0 ? g : -g; }
};
TAPEGRAD_BUILT_IN(Subtract, Arg, Arg);
TAPEGRAD_INLINE Var operator-(Arg a, Arg b) { return elementwise<Subtract>(a, b); }

struct Multiply {
  static constexpr auto name = "multiply";
  static constexpr bool is_cheap = true, is_arithmetic = true;
  static constexpr auto algebra = Algebra::product;
  static auto value(auto a, auto b) { return a * b; }
  static auto vjp(int k, auto g, auto /*y*/, auto a, auto b) { return g * (k == 0 ? b : a); }
};
TAPEGRAD_BUILT_IN(Multiply, Arg, Arg);
TAPEGRAD_INLINE Var operator*(Arg a, Arg b) { return elementwise<Multiply>(a, b); }

// y = a / b changes by 1 / b with a, and by -y / b with b.
struct Divide {
  static constexpr auto name = "divide";
  static constexpr bool is_cheap = true, is_arithmetic = true;
  static auto value(auto a, auto b) { return a / b; }
  static auto vjp(int k, auto g, auto y, auto /*a*/, auto b) {
    return k == 0 ? g / b : -(g / b) * y;
  }
};
TAPEGRAD_BUILT_IN(Divide, Arg, Arg);
TAPEGRAD_INLINE Var operator/(Arg a, Arg b) { return elementwise<Divide>(a, b); }

struct Square {
  static constexpr auto name = "square";
  static constexpr bool is_cheap = true, is_arithmetic = true;
  static auto value(auto x) { return x * x; }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * (2 * x); }
};
TAPEGRAD_UNARY_OP(Square, square)

// a * b + c in one pass.
struct Fma {
  static constexpr auto name = "fma";
  static constexpr bool is_cheap = true;
  static constexpr auto algebra = Algebra::product_sum;
  static auto value(auto a, auto b, auto c) { return fma(a, b, c); }
  static auto vjp(int k, auto g, auto /*y*/, auto a, auto b, auto /*c*/) {
    return k == 2 ? g : g * (k == 0 ? b : a);
  }
};
TAPEGRAD_BUILT_IN(Fma, Arg, Arg, Arg);
inline Var fma(Arg a, Arg b, Arg c) { return elementwise<Fma>(a, b, c); }

TAPEGRAD_INLINE Var operator+(Arg x) { return x * 1; }
TAPEGRAD_INLINE Var& operator+=(Var& a, Arg b) { return a = Arg(a, b.site) + b; }
TAPEGRAD_INLINE Var& operator-=(Var& a, Arg b) { return a = Arg(a, b.site) - b; }
TAPEGRAD_INLINE Var& operator*=(Var& a, Arg b) { return a = Arg(a, b.site) * b; }
TAPEGRAD_INLINE Var& operator/=(Var& a, Arg b) { return a = Arg(a, b.site) / b; }
inline Var& operator++(Var& x) { return x += 1; }
inline Var& operator--(Var& x) { return x -= 1; }
inline Var operator++(Var& x, int) { return std::exchange(x, x + 1); }
inline Var operator--(Var& x, int) { return std::exchange(x, x - 1); }

struct Reciprocal {
  static auto value(auto x) { return 1 / x; }
};
TAPEGRAD_UNARY_FORMULA(Reciprocal, reciprocal)

}  // namespace tapegrad

// Templated code asks for its number type's epsilon and infinity, and would otherwise get zeros.
template <>
struct std::numeric_limits<tapegrad::Var> : std::numeric_limits<double> {};

// These two take shortcuts where a number is exactly 0, which drop its derivative. Left undefined,
// they do not compile with Vars. <tapegrad/eigen.hpp> defines the second, and closes the shortcuts.
template <>
class std::complex<tapegrad::Var>;
namespace Eigen {
template <class T>
struct NumTraits;
template <>
struct NumTraits<tapegrad::Var>;
}  // namespace Eigen
