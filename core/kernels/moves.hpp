// The inner loops of kernels that move numbers.
#pragma once

#include <tapegrad/core/kernels/pack.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {

// Exactly `count` numbers. The last vector overlaps the one before, and a short run uses narrower
// ones. Rows are too short for memcpy to pay.
template <class T, std::size_t Lanes = Pack<T>::lanes>
HWY_INLINE void copy_run(const T* from, T* to, std::size_t count) {
  using P = Pack<T, Lanes>;
  if (count < Lanes) {
    if constexpr (Lanes > 1) copy_run<T, Lanes / 2>(from, to, count);
    return;
  }
  for (std::size_t j = 0; j + Lanes < count; j += Lanes) P::load(from + j).store(to + j);
  P::load(from + count - Lanes).store(to + count - Lanes);
}

// A vector of 16-byte blocks, as moves across those are slow. Block b is the one at row(k + b n),
// where n is the numbers in a block.
template <class P>
HWY_INLINE P load_blocks(const auto& row, std::size_t k) {
  if constexpr (P::lanes * sizeof(typename P::Number) <= 16) {
    return P::load(row(k));
  } else {
#if HWY_TARGET != HWY_SCALAR
    using Half = Pack<typename P::Number, P::lanes / 2>;
    return hn::Combine(P::tag, load_blocks<Half>(row, k + Half::lanes).raw,
                       load_blocks<Half>(row, k).raw);
#endif
  }
}

// Transposes the square that each block position of the vectors holds.
template <class P, std::size_t N>
HWY_INLINE void transpose_squares(P (&rows)[N]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 2
  for (std::size_t round = 1; round < N; round *= 2) {
    P mixed[N];
#pragma GCC unroll 2
    for (std::size_t i = 0; i < N / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(P::tag, rows[i].raw, rows[i + N / 2].raw);
      mixed[2 * i + 1] = hn::InterleaveUpper(P::tag, rows[i].raw, rows[i + N / 2].raw);
    }
#pragma GCC unroll 4
    for (std::size_t i = 0; i < N; ++i) rows[i] = mixed[i];
  }
#endif
}

// Writes whole vectors.
template <class T>
HWY_NOINLINE void transpose_block(const T* from, std::size_t from_stride, T* to,
                                  std::size_t to_stride, std::size_t rows, std::size_t cols) {
  using P = Pack<T>;
  constexpr std::size_t n = std::min(P::lanes, 16 / sizeof(T)),
                        line = 64 / sizeof(T);  // of the cache
  const auto strip = [=](std::size_t i, std::size_t j, std::size_t height, std::size_t width)
                         __attribute__((always_inline)) {
                           const auto row = [&](std::size_t k) {
                             return from + i * from_stride + j + (k < height ? k * from_stride : 0);
                           };
                           P columns[n];
#pragma GCC unroll 4
                           for (std::size_t k = 0; k < n; ++k) columns[k] = load_blocks<P>(row, k);
                           transpose_squares(columns);
#pragma GCC unroll 4
                           for (std::size_t k = 0; k < n; ++k) {
                             if (k < width) columns[k].store(to + (j + k) * to_stride + i);
                           }
                         };
  for (std::size_t first = 0; first < cols; first += line) {
    const std::size_t end = std::min(first + line, cols);
    for (std::size_t i = 0; i < rows; i += P::lanes) {
      std::size_t j = first;
      if (i + P::lanes <= rows) {
        for (; j + n <= end; j += n) strip(i, j, P::lanes, n);
      }
      for (; j < end; j += n) strip(i, j, rows - i, end - j);
    }
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
