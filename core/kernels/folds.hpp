// The inner loops of reductions. Long runs are halved recursively, so that the rounding
// error of a sum grows with the logarithm of its length.
#pragma once

#include <limits>
#include <utility>

#include <tapegrad/core/kernels/pack.hpp>
#include <tapegrad/core/kernels/reduce.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {

// Adding this many terms in turn loses up to 1e-5 in float32, so longer sums take more care.
inline constexpr std::size_t longest_plain_sum = 1024;

// Kahan's summation: `error` is what the total holds too much.
template <class T>
HWY_INLINE void add_compensated(T& total, T& error, T term) {
  const T corrected = term - error, next = total + corrected;
  error = std::isfinite(next) ? (next - total) - corrected : 0;
  total = next;
}

// Combines term(i) for i from `first` to `last`.
template <class R, class P, class Term>
HWY_NOINLINE P fold_long(std::size_t first, std::size_t last, const Term& term) {
  if (last - first > 32) {
    const std::size_t middle = first + round_up((last - first) / 2, 4);
    return R::combine(fold_long<R, P>(first, middle, term), fold_long<R, P>(middle, last, term));
  }
  P a = R::neutral, b = a, c = a, d = a;
  for (; first + 4 <= last; first += 4) {
    a = R::combine(a, term(first));
    b = R::combine(b, term(first + 1));
    c = R::combine(c, term(first + 2));
    d = R::combine(d, term(first + 3));
  }
  for (; first < last; ++first) a = R::combine(a, term(first));
  return R::combine(R::combine(a, b), R::combine(c, d));
}

template <class R, class P, class Term>
HWY_INLINE P fold(std::size_t count, const Term& term) {
  return count == 1 ? term(0) : fold_long<R, P>(0, count, Term(term));
}

// Combines the halves of a vector until it is as narrow as Narrow.
template <class R, class Narrow, class P>
HWY_INLINE Narrow fold_halves(P x) {
  if constexpr (P::lanes == Narrow::lanes) {
    return x.raw;
  } else {
#if HWY_TARGET != HWY_SCALAR
    using Half = Pack<typename P::Number, P::lanes / 2>;
    return fold_halves<R, Narrow>(
        R::combine(Half(hn::LowerHalf(Half::tag, x.raw)), Half(hn::UpperHalf(Half::tag, x.raw))));
#endif
  }
}

template <class R, class P>
HWY_INLINE auto fold_lanes(P x) {
  return fold_halves<R, Pack<typename P::Number, 1>>(x).first();
}

// Lane i of the result combines all the lanes of x[i].
template <class R, class Few, std::size_t Count = Few::lanes, class P>
HWY_INLINE Few fold_each(const P* x) {
  if constexpr (Count == 1) {
    return fold_halves<R, Few>(*x);
  } else {
#if HWY_TARGET != HWY_SCALAR
    constexpr bool is_wide = sizeof(Few::raw) > 16;  // moves across 16 bytes are slow
    using Part = std::conditional_t<is_wide, Pack<typename Few::Number, Few::lanes / 2>, Few>;
    const Part low = fold_each<R, Part, Count / 2>(x),
               high = fold_each<R, Part, Count / 2>(x + Count / 2);
    if constexpr (is_wide) {
      return hn::Combine(Few::tag, high.raw, low.raw);
    } else {
      return R::combine(Few(hn::ConcatEven(Few::tag, high.raw, low.raw)),
                        Few(hn::ConcatOdd(Few::tag, high.raw, low.raw)));
    }
#endif
  }
}

// Combines all of `rows` rows of `cols` elements. load(offset) gives the vector at an offset.
template <class R, class T, class Load>
HWY_INLINE T fold_block(std::size_t rows, std::size_t cols, std::size_t stride, const Load& load) {
  using P = Pack<T>;
  const std::size_t whole = (cols - 1) / P::lanes;  // vectors before the last, which is masked
  const auto tail = P::first_lanes(cols - whole * P::lanes);
  const auto row = [=](std::size_t i) {
    const P last = where(tail, load(i * stride + whole * P::lanes), R::neutral);
    if (whole == 0) return last;
    const auto vector = [=](std::size_t j) { return load(i * stride + j * P::lanes); };
    return R::combine(fold<R, P>(whole, vector), last);
  };
  return fold_lanes<R>(fold<R, P>(rows, row));
}

// The same for one row of at most one vector.
template <class R, class P>
HWY_INLINE auto fold_short(P row, std::size_t cols) {
  return fold_lanes<R>(where(P::first_lanes(cols), row, R::neutral));
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
