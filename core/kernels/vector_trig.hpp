// Circular functions and their inverses on packs.
#pragma once

#include <tapegrad/core/kernels/series.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {
namespace maths {

constexpr double sin_term(int i) { return -alternating(i) / factorial(2 * i + 3); }
constexpr double cos_term(int i) { return -alternating(i) / factorial(2 * i + 2); }
constexpr double atan_term(int i) { return -alternating(i) / (2 * i + 3); }

// sin(x + quarters pi/2). Reducing x needs a fused multiply-add, and libm when x is large.
template <class P, class Libm>
HWY_INLINE P shifted_sine(P x, unsigned quarters, Libm libm) {
  constexpr double high = by_precision<P>(0x1.921fb6p+0, 0x1.921fb54442d18p+0);
  constexpr double middle = by_precision<P>(-0x1.777a5cp-25, 0x1.1a62633145c07p-54);
  constexpr double low = by_precision<P>(-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110);
  const P rounded = fma(x, 2 / std::numbers::pi, rounder<P>), k = rounded - rounder<P>;
  const P r = fma(k, -low, fma(k, -middle, fma(k, -high, x))), z = r * r;
  const P sine = fma(r * z, series<sin_term, by_precision<P>(4, 8)>(z), r);
  const P cosine = fma(z, series<cos_term, by_precision<P>(5, 8)>(z), 1);

  const auto quadrant = bits(rounded + quarters);
  const auto sign_from = [](auto word) { return hn::And(word, bits(P(-0.0))); };
  constexpr int top = sizeof(typename P::Number) * 8 - 1;
  const auto odd = from_bits<P>(hn::Or(hn::ShiftLeft<top>(quadrant), bits(P(1)))) < 0;
  const P result = from_bits<P>(
      hn::Xor(bits(where(odd, cosine, sine)), sign_from(hn::ShiftLeft<top - 1>(quadrant))));

  const auto in_range = !(abs(x) >= (HWY_NATIVE_FMA ? by_precision<P>(1e5, 1e9) : 0));
  return in_range.all() ? result : where(in_range, result, P::each_lane(libm, x));
}

}  // namespace maths

template <class P>
HWY_INLINE P vector_sin(P x) {
  return where(x == 0, x, maths::shifted_sine(x, 0, [](auto a, auto) { return std::sin(a); }));
}

template <class P>
HWY_INLINE P vector_cos(P x) {
  return maths::shifted_sine(x, 1, [](auto a, auto) { return std::cos(a); });
}

template <class P>
HWY_INLINE P vector_tan(P x) {
  return sin(x) / cos(x);
}

// atan a = k pi/4 + atan r, with r one of a, (a - 1) / (a + 1) and -1 / a.
template <class P>
HWY_INLINE P vector_atan(P x) {
  using namespace maths;
  const P a = abs(x);
  const auto large = a > 2.414, small = a < 0.5;
  const P r = where(large, -1, where(small, a, a - 1)) / where(large, a, where(small, 1, a + 1));
  const P z = r * r, k = where(large, P(2), where(small, P(0), 1));
  const P rest = fma(r * z, series<atan_term, by_precision<P>(10, 24)>(z), r);
  return copysign(fma(k, std::numbers::pi / 4, rest), x);
}

template <class P>
HWY_INLINE P vector_asin(P x) {
  return atan(x / sqrt((1 - x) * (1 + x)));
}

template <class P>
HWY_INLINE P vector_acos(P x) {
  return 2 * atan(sqrt((1 - x) / (1 + x)));
}

// libm has the answers for 0 / 0 and infinity / infinity.
template <class P>
HWY_INLINE P vector_atan2(P y, P x)
  requires(P::lanes > 1)
{
  const P ratio = abs(y / x), acute = atan(ratio);
  const P angle = copysign(where(copysign(P(1), x) < 0, std::numbers::pi - acute, acute), y);
  if ((!isnan(ratio)).all()) return angle;
  return where(isnan(ratio), P::each_lane([](auto a, auto b) { return std::atan2(a, b); }, y, x),
               angle);
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
