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
// Chebyshev fits of erfc(a) e^(a^2) (1 + 2 a) in t = (a - 3) / (a + 3), from 0 to where erfc is 0.
// clang-format off
constexpr double erfc_term_single(int i) {
  return std::array{
      1.2530081, -0.135621047, -0.0475659081, 0.129642294, -0.119221337, 0.0683584813,
      -0.0240149454, 0.00221972387, 0.00222495104, -0.0001686366}[static_cast<std::size_t>(i)];
}
constexpr double erfc_term_double(int i) {
  return std::array{
      1.2530080582697296, -0.13562110612458067, -0.047562294353446846, 0.12964515870270404,
      -0.11927366341550479, 0.06830802734585574, -0.023770514914689324, 0.0025293917874392321,
      0.0018886903163987221, -0.00077983203042845538, -0.00010515951430802023,
      0.00012509811046590528, 4.948225243188312e-06, -2.0096488951806807e-05,
      -7.2773316931892048e-07, 3.4636901087184284e-06, 3.4913253432206377e-07,
      -6.0459806713366929e-07, -1.3114298770307867e-07, 9.1562442314349847e-08,
      3.2852433981759875e-08, -8.405721805214884e-09, -4.1709678137948293e-09}[static_cast<std::size_t>(i)];
}
// clang-format on

// erfc(a) e^(a^2) (1 - lost), for a from 0 to 30. The largest term comes last, to round only once.
template <class P>
HWY_INLINE P scaled_erfc(P a, P lost = 0) {
  constexpr auto term = by_precision<P>(erfc_term_single, erfc_term_double);
  const P t = (a - 3) / (a + 3), rest = t * series<term, by_precision<P>(9, 22), 1>(t);
  return (fma(rest + term(0), -lost, rest) + term(0)) / fma(a, 2, 1);
}

}  // namespace maths

HWY_INLINE auto vector_copysign(auto size, auto sign) { return hn::CopySign(size.raw, sign.raw); }
HWY_INLINE auto vector_floor(auto x) { return hn::Floor(x.raw); }
HWY_INLINE auto vector_ceil(auto x) { return hn::Ceil(x.raw); }
HWY_INLINE auto vector_trunc(auto x) { return hn::Trunc(x.raw); }
HWY_INLINE auto vector_rint(auto x) { return hn::Round(x.raw); }

template <class P>
HWY_INLINE P vector_erf(P x) {
  using namespace maths;
  const P a = limit(abs(x), 1, 6), z = x * x;
  const P near_zero = x * fma(z, series<erf_term, by_precision<P>(10, 17), 1>(z), erf_term(0));
  return where(abs(x) >= 1, copysign(fma(exp(-a * a), -scaled_erfc(a), 1), x), near_zero);
}

template <class P>
HWY_INLINE P vector_erfc(P x) {
  using namespace maths;
  const P a = where(abs(x) > 30, 30, abs(x)), z = a * a;
  // The leading half of a's digits can be squared exactly, which shows what z has lost.
  constexpr double coarse = rounder<P> * by_precision<P>(0x1p-7, 0x1p-21);
  const P high = (a + coarse) - coarse, lost = fma(a - high, a + high, high * high - z);
  const P divisor = fma(a, 2, 1), rounded_off = fma(a, 2, 1 - divisor) / divisor;
  const P tail = scaled_erfc(a, lost + rounded_off) * exp(-z);
  const P near_zero =
      fma(-x, fma(z, series<erf_term, by_precision<P>(6, 12), 1>(z), erf_term(0)), 1);
  return where(abs(x) < 0.5, near_zero, where(x < 0, 2 - tail, tail));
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
