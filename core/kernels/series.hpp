// The tools of the vector maths: the bits of a number, and polynomials.
#pragma once

#include <array>
#include <bit>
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

}  // namespace maths

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
