#pragma once

namespace tapegrad::on_numbers {
// The base of the types on which an op's `value` runs. A call such as softplus(x) on one of them
// finds the form for numbers in this namespace, which leaves tg::softplus a single function.
struct Number {};
}  // namespace tapegrad::on_numbers

// The <cmath> functions that an op's `value` may call, besides abs, sqrt, fma, min, max and where.
// clang-format off
#define TAPEGRAD_UNARY_MATHS(X)                                                          \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(cbrt) X(erf) X(erfc)        \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) \
  X(atanh) X(floor) X(ceil) X(trunc) X(rint)
#define TAPEGRAD_BINARY_MATHS(X) X(pow) X(atan2) X(hypot) X(fmod) X(copysign)
// clang-format on
