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

// Transposes a square of vectors: each round deals the even and the odd elements apart.
template <class P>
HWY_INLINE void transpose_square(P (&rows)[P::lanes]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr std::size_t n = P::lanes;
#pragma GCC unroll 4
  for (std::size_t round = 1; round < n; round *= 2) {
    P dealt[n];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < n / 2; ++i) {
      dealt[i] = hn::ConcatEven(P::tag, rows[2 * i + 1].raw, rows[2 * i].raw);
      dealt[i + n / 2] = hn::ConcatOdd(P::tag, rows[2 * i + 1].raw, rows[2 * i].raw);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < n; ++i) rows[i] = dealt[i];
  }
#endif
}

// Writes whole vectors. Only the first `Width` columns of each square are stored, so the rest are
// never computed.
template <std::size_t Width, class T>
HWY_NOINLINE void transpose_block(const T* from, std::size_t from_stride, T* to,
                                  std::size_t to_stride, std::size_t rows, std::size_t cols) {
  using P = Pack<T>;
  for (std::size_t j = 0; j < cols; j += P::lanes) {
    for (std::size_t i = 0; i < rows; i += P::lanes) {
      const auto square_of = [&](std::size_t height,
                                 std::size_t width) __attribute__((always_inline)) {
        P square[P::lanes];
        const T* source = from + i * from_stride + j;
#pragma GCC unroll 16
        for (std::size_t k = 0; k < P::lanes; ++k, source += from_stride) {
          if (k == height) break;
          square[k] = P::load(source);
        }
        transpose_square(square);
        T* target = to + j * to_stride + i;
#pragma GCC unroll 16
        for (std::size_t k = 0; k < Width; ++k, target += to_stride) {
          if (k == width) break;
          square[k].store(target);
        }
      };
      i + P::lanes <= rows&& j + Width <= cols ? square_of(P::lanes, Width)
                                               : square_of(rows - i, cols - j);
    }
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
