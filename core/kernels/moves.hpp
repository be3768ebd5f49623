// The inner loops of kernels that move numbers.
#pragma once

#include <algorithm>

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

template <class T>
constexpr std::size_t block_lanes = std::min(Pack<T>::lanes, 16 / sizeof(T));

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

// The next N columns, one block's worth, of the rows row(0), row(1), ..., a row to each lane.
template <class P, std::size_t N>
HWY_INLINE void load_columns(const auto& row, P (&columns)[N]) {
#pragma GCC unroll 4
  for (std::size_t k = 0; k < N; ++k) columns[k] = load_blocks<P>(row, k);
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 2
  for (std::size_t round = 1; round < N; round *= 2) {  // transposes the square in each block
    P mixed[N];
#pragma GCC unroll 2
    for (std::size_t i = 0; i < N / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(P::tag, columns[i].raw, columns[i + N / 2].raw);
      mixed[2 * i + 1] = hn::InterleaveUpper(P::tag, columns[i].raw, columns[i + N / 2].raw);
    }
#pragma GCC unroll 4
    for (std::size_t i = 0; i < N; ++i) columns[i] = mixed[i];
  }
#endif
}

template <class T>
HWY_INLINE void transpose_strip(const T* from, std::size_t from_stride, T* to,
                                std::size_t to_stride, std::size_t rows, std::size_t cols) {
  Pack<T> columns[block_lanes<T>];
  load_columns([=](std::size_t k) { return from + (k < rows ? k * from_stride : 0); }, columns);
#pragma GCC unroll 4
  for (std::size_t k = 0; k < block_lanes<T>; ++k) {
    if (k < cols) columns[k].store(to + k * to_stride);
  }
}

// Writes whole vectors.
template <class T>
HWY_NOINLINE void transpose_block(const T* from, std::size_t from_stride, T* to,
                                  std::size_t to_stride, std::size_t rows, std::size_t cols) {
  constexpr std::size_t lanes = Pack<T>::lanes, n = block_lanes<T>, cache_line = 64 / sizeof(T);
  for (std::size_t first = 0; first < cols; first += cache_line) {
    const std::size_t end = std::min(first + cache_line, cols);
    for (std::size_t i = 0; i < rows; i += lanes) {
      const T* const row = from + i * from_stride;
      std::size_t j = first;
      for (; i + lanes <= rows && j + n <= end; j += n)
        transpose_strip(row + j, from_stride, to + j * to_stride + i, to_stride, lanes, n);
      for (; j < end; j += n)
        transpose_strip(row + j, from_stride, to + j * to_stride + i, to_stride, rows - i, end - j);
    }
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
