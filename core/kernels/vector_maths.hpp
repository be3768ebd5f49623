// Elementary functions on packs, right over the whole range, NaN and infinities included. Each
// reduces its argument to a short interval and sums a series there.
#pragma once

#include <tapegrad/core/kernels/vector_exp_log.hpp>
#include <tapegrad/core/kernels/vector_trig.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {
namespace maths {

constexpr double erf_term(int i) {
  return 2 * std::numbers::inv_sqrtpi * alternating(i) / (factorial(i) * (2 * i + 1));
}
// Chebyshev fits of erfc(a) e^(a^2) in t = (a - 2) / (a + 2), from a = 1 to where erf rounds to 1.
constexpr double erfc_term_single(int i) {
  return std::array{0.255395676,   -0.42718599,   0.241658202,    -0.0789683061,
                    0.00373237176, 0.00681114013, -0.000837975439}[static_cast<std::size_t>(i)];
}
constexpr double erfc_term_double(int i) {
  return std::array{0.25539567631050575,     -0.42718584741395849,    0.24165819424246585,
                    -0.078978581015706109,   0.0037328924043978336,   0.0069974617369715783,
                    -0.00084714325299195005, -0.00098197694110386418, 4.3555586865754817e-05,
                    0.00017435947400205157,  2.7527175557227246e-05,  -2.7562209161129353e-05,
                    -1.3998283772784976e-05, 1.3058577122278017e-06,  4.0117496473250669e-06,
                    1.2725676618402281e-06,  -1.1352571477273627e-06}[static_cast<std::size_t>(i)];
}

}  // namespace maths

template <class P>
HWY_INLINE P vector_copysign(P size, P sign) {
  return hn::CopySign(size.raw, sign.raw);
}

template <class P>
HWY_INLINE P vector_floor(P x) {
  return hn::Floor(x.raw);
}

template <class P>
HWY_INLINE P vector_ceil(P x) {
  return hn::Ceil(x.raw);
}

template <class P>
HWY_INLINE P vector_trunc(P x) {
  return hn::Trunc(x.raw);
}

template <class P>
HWY_INLINE P vector_rint(P x) {
  return hn::Round(x.raw);
}

template <class P>
HWY_INLINE P vector_erf(P x) {
  using namespace maths;
  const P a = limit(abs(x), 1, by_precision<P>(4, 6)), t = (a - 2) / (a + 2), z = x * x;
  const P tail =
      series<by_precision<P>(erfc_term_single, erfc_term_double), by_precision<P>(7, 17)>(t);
  const P near_zero = x * fma(z, series<erf_term, by_precision<P>(10, 17), 1>(z), erf_term(0));
  return where(abs(x) >= 1, copysign(fma(exp(-a * a), -tail, 1), x), near_zero);
}

// Small whole powers are products; they are nearly all that models use.
template <class P>
HWY_INLINE P vector_pow(P x, P y) {
  const P square = x * x;
  const P product =
      where(y == 2, square,
            where(y == 1, x, where(y == 3, square * x, where(y == 4, square * square, 1))));
  const auto whole = y == 0 || y == 1 || y == 2 || y == 3 || y == 4;
  if (whole.all()) return product;
  return where(whole, product, P::each_lane([](auto a, auto b) { return std::pow(a, b); }, x, y));
}

template <class P>
HWY_INLINE P vector_hypot(P x, P y)
  requires(P::lanes > 1)
{
  const P root = sqrt(fma(x, x, y * y));
  const auto in_range = (root > 1e-15 && root < 1e15) || (x == 0 && y == 0);
  if (in_range.all()) return root;
  return where(in_range, root, P::each_lane([](auto a, auto b) { return std::hypot(a, b); }, x, y));
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
