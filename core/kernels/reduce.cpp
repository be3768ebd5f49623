#include <tapegrad/core/kernels/folds.hpp>

namespace tapegrad {
namespace {

// Each row gives one result. A few rows go side by side, and their lanes are combined together.
template <class R, class T>
void reduce_short_rows(const Call& call) {
  using P = Pack<T>;
  using Few = Pack<T, std::min<std::size_t>(4, P::lanes)>;
  const std::size_t rows = call.rows, stride = call.in[0].stride;
  const std::size_t last = (call.cols - 1) / P::lanes * P::lanes;
  const auto tail = P::first_lanes(call.cols - last);
  const T* const in = call.in[0].as<T>();
  T* const out = call.out.as<T>();
  for (std::size_t i = 0; i < rows; i += Few::lanes) {
    const T* row[Few::lanes];
    P totals[Few::lanes];
#pragma GCC unroll 4
    for (std::size_t k = 0; k < Few::lanes; ++k) {
      row[k] = in + std::min(i + k, rows - 1) * stride;
      totals[k] = where(tail, P::load(row[k] + last), R::neutral);
    }
    for (std::size_t j = 0; j < last; j += P::lanes) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < Few::lanes; ++k)
        totals[k] = R::combine(totals[k], P::load(row[k] + j));
    }
    fold_each<R, Few>(totals).store(out + i);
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
    const bool is_short = call.depth == 1 && call.cols <= 32 * Pack<T>::lanes && from.stride > 1 &&
                          call.out.stride == 1 && call.rows > 1;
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
void prepare_reduction(Call& call, Dtype dtype) {
  with_type(dtype, [&]<class T>(T) { prepare_reduction_as<R, T>(call); });
}

}  // namespace

void prepare_sum(ThisLevel, Call& call, Dtype dtype) { prepare_reduction<Summing>(call, dtype); }
void prepare_prod(ThisLevel, Call& call, Dtype dtype) {
  prepare_reduction<Multiplying>(call, dtype);
}
void prepare_max(ThisLevel, Call& call, Dtype dtype) { prepare_reduction<Largest>(call, dtype); }
void prepare_min(ThisLevel, Call& call, Dtype dtype) { prepare_reduction<Smallest>(call, dtype); }

void prepare_squared_error(ThisLevel, Call& call, Dtype dtype) {
  const View& a = call.in[0];
  call.rows = a.stride == 1 ? 1 : a.shape.rows();
  call.cols = a.stride == 1 ? a.shape.size() : a.shape.cols();
  with_type(dtype, [&]<class T>(T) {
    call.kernel = [](const Call& c) {
      const auto term = [x = c.in[0].as<T>(), y = c.in[1].as<T>()](std::size_t at) {
        return squared_difference(Pack<T>::load(x + at), Pack<T>::load(y + at));
      };
      const T total =
          c.cols == 0 ? 0 : fold_block<Summing, T>(c.rows, c.cols, c.in[0].stride, term);
      *c.out.as<T>() = total * static_cast<T>(c.settings.as<Scale>().factor);
    };
    if (call.rows != 1 || call.cols > Pack<T>::lanes) return;
    call.kernel = [](const Call& c) {
      const auto terms =
          squared_difference(Pack<T>::load(c.in[0].as<T>()), Pack<T>::load(c.in[1].as<T>()));
      *c.out.as<T>() =
          fold_short<Summing>(terms, c.cols) * static_cast<T>(c.settings.as<Scale>().factor);
    };
  });
}

}  // namespace tapegrad
