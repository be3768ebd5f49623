// Reductions over one run of adjacent axes. Long runs are halved recursively, so that the rounding
// error of a sum grows with the logarithm of its length.
#pragma once

#include <limits>
#include <utility>

#include <tapegrad/core/kernels/call.hpp>
#include <tapegrad/core/kernels/vector_maths.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {

// A reduction is a way to combine two values, and the value that changes nothing.
struct Summing {
  static constexpr double neutral = 0;
  static auto combine(auto a, auto b) { return a + b; }
};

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

template <class R, class T, std::size_t N>
HWY_INLINE T fold_lanes(Pack<T, N> x) {
  using P = Pack<T, N>;
  if constexpr (P::lanes == 1) {
    return x.first();
  } else {
#if HWY_TARGET != HWY_SCALAR
    using Half = Pack<T, P::lanes / 2>;
    return fold_lanes<R>(
        R::combine(Half(hn::LowerHalf(Half::tag, x.raw)), Half(hn::UpperHalf(Half::tag, x.raw))));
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

template <class R, class T>
void reduce_short_rows(const Call& call) {
  const T* in = call.in[0].as<T>();
  const std::size_t cols = call.cols, stride = call.in[0].stride;
  for (T& result : std::span(call.out.as<T>(), call.rows)) {
    result = fold_short<R>(Pack<T>::load(std::exchange(in, in + stride)), cols);
  }
}

// The reduced axes include the last: each result comes from call.depth rows of call.cols.
template <class R, class T>
void reduce_across(const Call& call) {
  const T* in = call.in[0].as<T>();
  const std::size_t depth = call.depth, cols = call.cols;
  const std::size_t stride = call.in[0].stride == 1 ? cols : call.in[0].stride;
  const std::size_t out_cols = call.out.shape.cols(), padding = call.out.stride - out_cols;
  T* out = call.out.as<T>();
  for (std::size_t i = 0, rows = call.rows, col = 0; i < rows; ++i, in += depth * stride) {
    *out++ = fold_block<R, T>(depth, cols, stride,
                              [in](std::size_t at) { return Pack<T>::load(in + at); });
    if (++col == out_cols) col = 0, out += padding;
  }
}

// The last axis is kept: each of call.rows results is call.depth blocks of call.cols, combined.
template <class R, class P>
void reduce_down(const Call& call) {
  using T = typename P::Number;
  const std::size_t cols = call.cols;
  for (std::size_t i = 0; i < call.rows; ++i) {
    for (std::size_t j = 0; j < cols; j += P::lanes) {
      const T* in = call.in[0].as<T>() + i * call.depth * cols + j;
      fold<R, P>(call.depth, [in, cols](std::size_t k) {
        return P::load(in + k * cols);
      }).store(call.out.as<T>() + i * cols + j);
    }
  }
}

template <class R, class T>
void prepare_reduction_as(Call& call) {
  const View& from = call.in[0];
  if (from.shape.size() == 0) {
    call.kernel = [](const Call& c) {
      std::fill_n(c.out.as<T>(), c.out.shape.rows() * c.out.stride, static_cast<T>(R::neutral));
    };
    return;
  }
  std::size_t slot = Shape::max_rank - 1;  // the last axis that is reduced
  while (slot > 0 && from.shape.aligned(slot) == call.out.shape.aligned(slot)) --slot;
  const std::size_t inner = from.strides()[slot];
  const std::size_t count = from.shape.size() / call.out.shape.size();
  if (inner == 1) {
    call.rows = call.out.shape.size();
    call.cols = from.stride == 1 ? count : from.shape.cols();
    call.depth = count / call.cols;
    const bool is_short =
        call.depth == 1 && call.cols <= Pack<T>::lanes && from.stride > 1 && call.out.stride == 1;
    call.kernel = is_short ? reduce_short_rows<R, T> : reduce_across<R, T>;
  } else {
    call.rows = call.out.shape.rows() * call.out.stride / inner;
    call.cols = inner;
    call.depth = count;
    call.kernel =
        inner % Pack<T>::lanes == 0 ? reduce_down<R, Pack<T>> : reduce_down<R, Pack<T, 1>>;
  }
}

template <class R>
inline constexpr Kernels reduction_kernels{
    .prepare =
        [](Call& call, Dtype dtype) {
          with_type(dtype, [&]<class T>(T) { prepare_reduction_as<R, T>(call); });
        },
    .is_view = same_layout,
    .algebra = std::is_same_v<R, Summing> ? Algebra::sum : Algebra::none,
    .code = [](std::span<const Code> x, const Settings&) { return R::combine(x[0], x[1]); },
    .neutral = R::neutral};

// A Scale times the sum of F::value(a, b) over two inputs of one shape.
template <class F>
void prepare_total(Call& call, Dtype dtype) {
  const View& a = call.in[0];
  call.rows = a.stride == 1 ? 1 : a.shape.rows();
  call.cols = a.stride == 1 ? a.shape.size() : a.shape.cols();
  with_type(dtype, [&]<class T>(T) {
    call.kernel = [](const Call& c) {
      const auto term = [x = c.in[0].as<T>(), y = c.in[1].as<T>()](std::size_t at) {
        return F::value(Pack<T>::load(x + at), Pack<T>::load(y + at));
      };
      const T total =
          c.cols == 0 ? 0 : fold_block<Summing, T>(c.rows, c.cols, c.in[0].stride, term);
      *c.out.as<T>() = total * static_cast<T>(c.settings.as<Scale>().factor);
    };
    if (call.rows != 1 || call.cols > Pack<T>::lanes) return;
    call.kernel = [](const Call& c) {
      const auto terms = F::value(Pack<T>::load(c.in[0].as<T>()), Pack<T>::load(c.in[1].as<T>()));
      *c.out.as<T>() =
          fold_short<Summing>(terms, c.cols) * static_cast<T>(c.settings.as<Scale>().factor);
    };
  });
}

template <class F>
inline constexpr Kernels total_kernels{
    .prepare = prepare_total<F>,
    .algebra = Algebra::sum,
    .code = [](std::span<const Code> x, const Settings& settings) {
      return x[0] + settings.as<Scale>().factor * F::value(x[1], x[2]);
    }};

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
