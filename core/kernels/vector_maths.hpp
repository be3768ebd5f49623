// Elementary functions on packs, right over the whole range, NaN and infinities included. Each
// reduces its argument to a short interval and sums a Taylor series there.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <numbers>

#include <tapegrad/core/kernels/pack.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {
namespace maths {

template <class P>
using Limits = std::numeric_limits<typename P::Number>;
template <class P>
inline constexpr int mantissa_bits = Limits<P>::digits - 1;
template <class P>
inline constexpr int exponent_bias = Limits<P>::max_exponent - 1;

// The first value for float and the second for double.
template <class P, class Value>
constexpr Value by_precision(Value single, Value twice) {
  return sizeof(typename P::Number) == 4 ? single : twice;
}

template <class P>
HWY_INLINE auto bits(P x) {
  return hn::BitCast(hn::RebindToUnsigned<typename P::Tag>(), x.raw);
}

template <class P, class Bits>
HWY_INLINE P from_bits(Bits bits) {
  return hn::BitCast(P::tag, bits);
}

// Adding this rounds a small number to a whole one, which then stands in the lowest bits.
template <class P>
inline constexpr double rounder = 1.5 * static_cast<double>(1ULL << mantissa_bits<P>);

// 2^k for a whole k in the normal range.
template <class P>
HWY_INLINE P power_of_two(P k) {
  return from_bits<P>(hn::ShiftLeft<mantissa_bits<P>>(bits(k + (rounder<P> + exponent_bias<P>))));
}

// Fast, but loses NaN: callers put it back.
template <class P>
HWY_INLINE P limit(P x, double low, double high) {
  return hn::Min(hn::Max(x.raw, P(low).raw), P(high).raw);
}

template <int Power, class P>
HWY_INLINE P raised(P x) {
  if constexpr (Power == 1) {
    return x;
  } else {
    const P half = raised<Power / 2>(x);
    return half * half;
  }
}

// The sum of Term(First + i) x^i for i below Count, by Estrin's scheme: the two halves of the
// polynomial do not wait for each other.
template <double (*Term)(int), int Count, int First = 0, class P>
HWY_INLINE P series(P x) {
  if constexpr (Count == 1) {
    constexpr double coefficient = Term(First);
    return coefficient;
  } else {
    constexpr int half = static_cast<int>(std::bit_floor(unsigned{Count - 1}));
    return fma(series<Term, Count - half, First + half>(x), raised<half>(x),
               series<Term, half, First>(x));
  }
}

constexpr double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }
constexpr double alternating(int i) { return i % 2 == 0 ? 1 : -1; }
constexpr double exp_term(int i) { return 1 / factorial(i + 2); }
constexpr double log_term(int i) { return 2.0 / (2 * i + 3); }
constexpr double sin_term(int i) { return -alternating(i) / factorial(2 * i + 3); }
constexpr double cos_term(int i) { return -alternating(i) / factorial(2 * i + 2); }
constexpr double atan_term(int i) { return -alternating(i) / (2 * i + 3); }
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

// Splits e^x into 2^k (1 + p), with |p| below 0.42.
template <class P>
HWY_INLINE P split_exp(P x, P& k) {
  constexpr double ln2_high = by_precision<P>(0x1.62e4p-1, 0x1.62e42feep-1);  // k times it is exact
  constexpr double ln2_low = by_precision<P>(0x1.7f7d1cf79abcap-20, 0x1.a39ef35793c76p-33);
  k = fma(x, std::numbers::log2e, rounder<P>) - rounder<P>;
  const P r = fma(k, -ln2_low, fma(k, -ln2_high, x));
  return fma(r * r, series<exp_term, by_precision<P>(6, 12)>(r), r);
}

// The bits of 2^k, for the k that puts x / 2^k between sqrt(1/2) and sqrt(2).
template <class P>
HWY_INLINE auto nearest_power(P x) {
  const auto shifted = hn::Add(bits(x), hn::Sub(bits(P(1)), bits(P(std::numbers::sqrt2 / 2))));
  return hn::And(shifted, bits(P(Limits<P>::infinity())));
}

// log(power (1 + f)) + twos log 2, from log(1 + f) = 2 atanh(s) with s = f / (2 + f).
template <class P, class Bits>
HWY_INLINE P join_log(Bits power, P f, P twos) {
  const auto exponent = hn::Or(hn::ShiftRight<mantissa_bits<P>>(power), bits(P(rounder<P>)));
  const P k = from_bits<P>(exponent) - (rounder<P> + exponent_bias<P> - twos);
  const P s = f / (f + 2), z = s * s;
  const P tail = fma(z, series<log_term, by_precision<P>(4, 10)>(z), -f);
  return fma(k, std::numbers::ln2, fma(s, tail, f));
}

// The logarithm of x where x is positive and finite, and the standard answers elsewhere.
template <class P>
HWY_INLINE P guard_log(P x, P logarithm) {
  constexpr auto infinity = Limits<P>::infinity();
  const P special = where(x == 0, -infinity, where(x < 0, Limits<P>::quiet_NaN(), x));
  return where(x > 0 && x < infinity, logarithm, special);
}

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
HWY_INLINE P vector_exp(P x) {
  using namespace maths;
  P k;
  const P p = split_exp(limit(x, by_precision<P>(-105, -746), by_precision<P>(89, 710)), k);
  // 2^k in two factors, so that overflow and subnormal results come out by themselves.
  const P half = fma(k, 0.5, rounder<P>) - rounder<P>, first = power_of_two(half);
  return fma(p, first, first) * where(isnan(x), x, power_of_two(k - half));
}

template <class P>
HWY_INLINE P vector_expm1(P x) {
  using namespace maths;
  P k;
  const P p = split_exp(limit(x, -40, by_precision<P>(89, 710)), k), half = power_of_two(k - 1);
  return where(abs(x) > 1e-20, 2 * fma(half, p, half - 0.5), x);
}

// tanh |x| = t / (t + 2) with t = e^(2 |x|) - 1.
template <class P>
HWY_INLINE P vector_tanh(P x) {
  using namespace maths;
  P k;
  const P size = hn::Min(abs(x).raw, P(20).raw);
  const P p = split_exp(size + size, k), scale = power_of_two(k), t = fma(scale, p, scale - 1);
  return where(isnan(x), x, copysign(t / (t + 2), x));
}

template <class P>
HWY_INLINE P vector_log(P x) {
  using namespace maths;
  const auto subnormal = x < Limits<P>::min();
  const P normal = where(subnormal, x * 0x1p60, x);
  const auto power = nearest_power(normal);
  const P f = from_bits<P>(hn::Add(hn::Sub(bits(normal), power), bits(P(1)))) - 1;
  return guard_log(x, join_log(power, f, where(subnormal, P(-60), 0)));
}

template <class P>
HWY_INLINE P vector_log1p(P x) {
  using namespace maths;
  // f = (1 + x) / 2^k - 1, formed from x itself. 4 / 2^k is a normal number for every k.
  const auto power = nearest_power(x + 1);
  const P scale = from_bits<P>(hn::Sub(hn::Add(bits(P(1)), bits(P(4))), power));
  const P f = fma(x * 0.25, scale, fma(scale, 0.25, -1));
  return copysign(guard_log(x + 1, join_log(power, f, P(0))), x);
}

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

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
