// Exponentials, logarithms and hyperbolic functions on packs.
#pragma once

#include <tapegrad/core/kernels/series.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {
namespace maths {

constexpr double exp_term(int i) { return 1 / factorial(i + 2); }
// Chebyshev fits of (2^r - 1) / r, for r within 1/2 of 0.
constexpr double exp2_term_single(int i) {
  return std::array{0.693147188,   0.240226508,   0.0555035711,
                    0.00961808256, 0.00133908634, 0.000154531629}[static_cast<std::size_t>(i)];
}
constexpr double exp2_term_double(int i) {
  return std::array{0.69314718055994529,    0.24022650695910072,    0.055504108664821625,
                    0.0096181291076284803,  0.0013333558146406471,  0.00015403530393370734,
                    1.5252733841556773e-05, 1.3215486808705563e-06, 1.0178057087733941e-07,
                    7.0548973041554995e-09, 4.4558179083360645e-10, 2.5729324177362305e-11}
      [static_cast<std::size_t>(i)];
}
// The same of (2 atanh(s) / s - 2) / z in z = s^2, up to z = 1/9.
constexpr double log_term_single(int i) {
  return std::array{0.666666403, 0.400075606, 0.282366198, 0.26851498}[static_cast<std::size_t>(i)];
}
constexpr double log_term_double(int i) {
  return std::array{0.66666666666666663, 0.40000000000014585, 0.28571428567108759,
                    0.22222222717427864, 0.18181789436132859, 0.15385570064958623,
                    0.13314144209654935, 0.12001072809590713, 0.088007384861446741,
                    0.16164045611943531}[static_cast<std::size_t>(i)];
}

template <class P>
HWY_INLINE P exp2_slope(P r) {
  return fma(
      r, series<by_precision<P>(exp2_term_single, exp2_term_double), by_precision<P>(5, 11), 1>(r),
      std::numbers::ln2);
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

// 2^k (1 + p), or x if that is NaN. With 2^k in two factors, overflow and subnormal results come
// out by themselves.
template <class P>
HWY_INLINE P join_exp(P x, P k, P p) {
  const P half = fma(k, 0.5, rounder<P>) - rounder<P>, first = power_of_two(half);
  return fma(p, first, first) * where(isnan(x), x, power_of_two(k - half));
}

// The bits of 2^k, for the k that puts x / 2^k between sqrt(1/2) and sqrt(2).
template <class P>
HWY_INLINE auto nearest_power(P x) {
  const auto shifted = hn::Add(bits(x), hn::Sub(bits(P(1)), bits(P(std::numbers::sqrt2 / 2))));
  return hn::And(shifted, bits(P(Limits<P>::infinity())));
}

// The k of such bits.
template <class P, class Bits>
HWY_INLINE P exponent_of(Bits power) {
  return from_bits<P>(hn::Or(hn::ShiftRight<mantissa_bits<P>>(power), bits(P(rounder<P>)))) -
         (rounder<P> + exponent_bias<P>);
}

// log(1 + f) = 2 atanh(s) with s = f / (2 + f), for f from -1/2 to 1.
template <class P>
HWY_INLINE P log_near_one(P f) {
  const P s = f / (f + 2), z = s * s;
  const P rest =
      series<by_precision<P>(log_term_single, log_term_double), by_precision<P>(4, 10)>(z);
  return fma(s * z, rest, fma(s, -f, f));
}

// Splits log x into k log 2 and a rest, which it returns.
template <class P>
HWY_INLINE P split_log(P x, P& k) {
  const auto subnormal = x < Limits<P>::min();
  const P normal = where(subnormal, x * 0x1p60, x);
  const auto power = nearest_power(normal);
  k = exponent_of<P>(power) - where(subnormal, P(60), 0);
  return log_near_one(from_bits<P>(hn::Add(hn::Sub(bits(normal), power), bits(P(1)))) - 1);
}

// The logarithm of x where x is positive and finite, and the standard answers elsewhere.
template <class P>
HWY_INLINE P guard_log(P x, P logarithm) {
  constexpr auto infinity = Limits<P>::infinity();
  const P special = where(x == 0, -infinity, where(x < 0, Limits<P>::quiet_NaN(), x));
  return where(x > 0 && x < infinity, logarithm, special);
}

// e^a / 2 for a large a, without overflowing on the way.
template <class P>
HWY_INLINE P half_exp(P a) {
  const P root = exp(0.5 * a);
  return 0.5 * root * root;
}

}  // namespace maths

template <class P>
HWY_INLINE P vector_exp(P x) {
  using namespace maths;
  P k;
  const auto moderate = [&] [[gnu::always_inline]] (P a) {  // the same bits as below, sooner
    const P p = split_exp(a, k), scale = power_of_two(k);
    return fma(p, scale, scale);
  };
  const auto is_moderate = abs(x) < by_precision<P>(80, 700);
  if (is_moderate.all()) return moderate(x);
  if ((is_moderate || x < by_precision<P>(-105, -746)).all())  // as under a mask of -infinity
    return where(is_moderate, moderate(where(is_moderate, x, 0)), 0);
  const P p = split_exp(limit(x, by_precision<P>(-105, -746), by_precision<P>(89, 710)), k);
  return join_exp(x, k, p);
}

template <class P>
HWY_INLINE P vector_exp2(P x) {
  using namespace maths;
  const P limited = limit(x, by_precision<P>(-152, -1077), by_precision<P>(129, 1025));
  const P k = (limited + rounder<P>)-rounder<P>, r = limited - k;
  return join_exp(x, k, r * exp2_slope(r));
}

template <class P>
HWY_INLINE P vector_expm1(P x) {
  using namespace maths;
  P k;
  const P p = split_exp(limit(x, -40, by_precision<P>(89, 710)), k), half = power_of_two(k - 1);
  return where(abs(x) > 1e-20, 2 * fma(half, p, half - 0.5), x);
}

template <class P>
HWY_INLINE P vector_log(P x) {
  P k;
  const P rest = maths::split_log(x, k);
  return maths::guard_log(x, fma(k, std::numbers::ln2, rest));
}

template <class P>
HWY_INLINE P vector_log2(P x) {
  P k;
  const P rest = maths::split_log(x, k);
  return maths::guard_log(x, fma(rest, std::numbers::log2e, k));
}

template <class P>
HWY_INLINE P vector_log10(P x) {
  P k;
  const P rest = maths::split_log(x, k);
  return maths::guard_log(
      x, fma(k, std::numbers::ln2 / std::numbers::ln10, rest * std::numbers::log10e));
}

template <class P>
HWY_INLINE P vector_log1p(P x) {
  using namespace maths;
  const auto near = !(x < -0.5 || x > 1);
  if (near.all()) return log_near_one(x);
  // f = (1 + x) / 2^k - 1, formed from x itself. 4 / 2^k is a normal number for every k.
  const auto power =
      hn::IfThenElse(hn::RebindMask(hn::RebindToUnsigned<typename P::Tag>(), near.raw), bits(P(1)),
                     nearest_power(x + 1));
  const P scale = from_bits<P>(hn::Sub(hn::Add(bits(P(1)), bits(P(4))), power));
  const P f = where(near, x, fma(x * 0.25, scale, fma(scale, 0.25, -1)));
  return copysign(guard_log(x + 1, fma(exponent_of<P>(power), std::numbers::ln2, log_near_one(f))),
                  x);
}

// tanh |x| = t / (t + 2) with t = e^(2 |x|) - 1.
template <class P>
HWY_INLINE P vector_tanh(P x) {
  using namespace maths;
  constexpr double to_twos = 2 * std::numbers::log2e, bias = rounder<P> + exponent_bias<P>;
  const P size = where(abs(x) > 20, 20, abs(x)), rounded = fma(size, to_twos, bias);
  const P r = fma(size, to_twos, bias - rounded),
          scale = from_bits<P>(hn::ShiftLeft<mantissa_bits<P>>(bits(rounded)));
  const P slope = exp2_slope(r);
  const P t = fma(scale * r, slope, scale - 1);
  return copysign(t / (t + 2), x);
}

template <class P>
HWY_INLINE P vector_sinh(P x) {
  const P a = abs(x), t = expm1(a);
  return copysign(where(a > 80, maths::half_exp(a), 0.5 * (t + t / (t + 1))), x);
}

template <class P>
HWY_INLINE P vector_cosh(P x) {
  const P a = abs(x), e = exp(a);
  return where(a > 80, maths::half_exp(a), fma(0.5, e, 0.5 / e));
}

// For a large a, both of these are log 2a.
template <class P>
HWY_INLINE P vector_asinh(P x) {
  const P a = abs(x), moderate = a + a * a / (1 + sqrt(fma(a, a, 1)));
  return copysign(log1p(where(a > 1e17, a, moderate)) + where(a > 1e17, P(std::numbers::ln2), 0),
                  x);
}

template <class P>
HWY_INLINE P vector_acosh(P x) {
  const P t = x - 1, moderate = t + sqrt(t) * sqrt(t + 2);
  return log1p(where(x > 1e17, x, moderate)) + where(x > 1e17, P(std::numbers::ln2), 0);
}

template <class P>
HWY_INLINE P vector_atanh(P x) {
  const P a = abs(x), ratio = where(a < 0.5, 2 * fma(a, a / (1 - a), a), 2 * a / (1 - a));
  return copysign(0.5 * log1p(ratio), x);
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
