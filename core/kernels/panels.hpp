// A product is computed in blocks that fit in registers. Each step of the inner loop loads a few
// vectors from one row of B and multiplies them by single numbers of A, so A may lie either way.
#pragma once

#include <algorithm>

#include <tapegrad/core/kernels/folds.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {

// With 32 registers the largest block is 6 by 4 vectors, and with 16 it is 4 by 3.
constexpr std::size_t widest = Pack<float>::lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 3;
constexpr std::size_t tallest(std::size_t vectors) {
  return widest == 4 ? (vectors == 4 ? 6 : 8) : 10 - 2 * vectors;
}

template <class T>
struct Product {
  const T *a, *b, *d;
  T* c;
  std::size_t a_row, a_step, b_row, d_row, c_row;  // strides
  std::size_t rows, depth;
  const T* alpha;  // read when a block is done: held in a register, it would push out a sum
  static constexpr T unscaled = 1;

  HWY_INLINE explicit Product(const Call& call)
      : a(call.in[0].as<T>()),
        b(call.in[1].as<T>()),
        d(call.in.size() > 2 ? call.in[2].as<T>() : nullptr),
        c(call.out.as<T>()),
        a_row(call.settings.as<Factors>().first_is_transposed ? 1 : call.in[0].stride),
        a_step(call.settings.as<Factors>().first_is_transposed ? call.in[0].stride : 1),
        b_row(call.in[1].stride),
        d_row(d && call.in[2].shape.aligned(2) > 1 ? call.in[2].stride : 0),
        c_row(call.out.stride),
        rows(call.rows),
        depth(call.depth),
        alpha(call.in.size() > 3 ? call.in[3].as<T>() : &unscaled) {}

  // Moves to the part of the result that starts here.
  HWY_INLINE Product from(std::size_t row, std::size_t col) const {
    Product p = *this;
    p.a += row * a_row, p.b += col, p.c += row * c_row + col;
    if (d) p.d += row * d_row + col;
    return p;
  }

  // Stores the next rows of the result.
  template <std::size_t Rows, std::size_t Vectors>
  HWY_INLINE void finish(Pack<T> (&sums)[Rows][Vectors]) {
    if (d) {
      const Pack<T> factor = *alpha;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Rows; ++i, d += d_row) {
#pragma GCC unroll 8
        for (std::size_t v = 0; v < Vectors; ++v)
          sums[i][v] = fma(sums[i][v], factor, Pack<T>::load(d + v * Pack<T>::lanes));
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i, c += c_row) {
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v) sums[i][v].store(c + v * Pack<T>::lanes);
    }
  }
};

template <std::size_t Rows, std::size_t Vectors, class T>
HWY_INLINE void accumulate(Pack<T> (&sums)[Rows][Vectors], const T* a, std::size_t a_row,
                           const T* b) {
  Pack<T> from_b[Vectors];
#pragma GCC unroll 8
  for (std::size_t v = 0; v < Vectors; ++v) from_b[v] = Pack<T>::load(b + v * Pack<T>::lanes);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Rows; ++i) {
    const Pack<T> from_a = a[i * a_row];
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) sums[i][v] = fma(from_a, from_b[v], sums[i][v]);
  }
}

// The remaining rows in blocks of Rows, and what is then left in ever smaller ones.
template <std::size_t Rows, std::size_t Vectors, class T>
HWY_INLINE void blocks(Product<T>& p) {
  for (; p.rows >= Rows; p.rows -= Rows, p.a += Rows * p.a_row) {
    if (Rows == 6 && p.rows == 8) break;  // 4 + 4 keeps more registers busy than 6 + 2
    Pack<T> sums[Rows][Vectors];
    const T *a = p.a, *b = p.b;
    std::size_t k = p.depth;
    do {
      accumulate(sums, a, p.a_row, b);
      a += p.a_step, b += p.b_row;
    } while (--k > 0);
    p.finish(sums);
  }
  if constexpr (Rows > 1) blocks<(Rows > 4 ? 4 : Rows / 2), Vectors>(p);
}

// Each of these computes a panel of the result: all its rows, Vectors wide.
struct General {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(Product<T> p) {
    blocks<tallest(Vectors), Vectors>(p);
  }
};

// One row. Even and odd steps have their own sums, which halves the chain of dependent additions.
struct OneRow {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(Product<T> p) {
    Pack<T> even[1][Vectors], odd[1][Vectors];
    if (p.d && p.alpha == &p.unscaled) {  // start from the bias, rather than wait to add it
      for (std::size_t v = 0; v < Vectors; ++v) odd[0][v] = Pack<T>::load(p.d + v * Pack<T>::lanes);
      p.d = nullptr;
    }
    for (; p.depth >= 2; p.depth -= 2, p.a += 2 * p.a_step, p.b += 2 * p.b_row) {
      accumulate(even, p.a, 0, p.b);
      accumulate(odd, p.a + p.a_step, 0, p.b + p.b_row);
    }
    if (p.depth == 1) accumulate(even, p.a, 0, p.b);
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) even[0][v] += odd[0][v];
    p.finish(even);
  }
};

// Depth one: an outer product.
struct Outer {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(Product<T> p) {
    Pack<T> from_b[Vectors];
    for (std::size_t v = 0; v < Vectors; ++v) from_b[v] = Pack<T>::load(p.b + v * Pack<T>::lanes);
    const auto rows = [&, alpha = *p.alpha](auto element) {
      do {
        const Pack<T> from_a = *p.a * alpha;
        for (std::size_t v = 0; v < Vectors; ++v)
          element(from_a, v).store(p.c + v * Pack<T>::lanes);
        p.a += p.a_row, p.c += p.c_row, p.d += p.d_row;
      } while (--p.rows > 0);
    };
    if (p.d) {
      rows([&](Pack<T> a, std::size_t v) {
        return fma(a, from_b[v], Pack<T>::load(p.d + v * Pack<T>::lanes));
      });
    } else {
      rows([&](Pack<T> a, std::size_t v) { return a * from_b[v]; });
    }
  }
};

template <class Form, std::size_t Vectors, class T>
HWY_NOINLINE void one_panel(const Product<T>& whole, std::size_t col) {
  Form::template panel<Vectors>(whole.from(0, col));
}

// Calls `action` with the count, which is at most `widest`, as a compile-time constant.
template <std::size_t Vectors = widest, class Action>
HWY_INLINE void with_vectors(std::size_t count, Action action) {
  if constexpr (Vectors > 1) {
    if (count < Vectors) return with_vectors<Vectors - 1>(count, action);
  }
  action(std::integral_constant<std::size_t, Vectors>{});
}

template <class T>
HWY_INLINE void for_each_panel(std::size_t cols, auto action) {
  for (std::size_t col = 0, left = (cols + Pack<T>::lanes - 1) / Pack<T>::lanes; left > 0;) {
    const std::size_t vectors = left == widest + 1 ? (left + 1) / 2 : std::min(left, widest);
    with_vectors(vectors, [&](auto count) { action(count, col); });
    col += vectors * Pack<T>::lanes;
    left -= vectors;
  }
}

// With B transposed, each result is the dot product of two rows. A block of them is added up along
// the rows in vectors, and then across the vectors' lanes, side by side.
template <std::size_t Rows, class T>
HWY_INLINE void dot_blocks(Product<T>& p, std::size_t cols) {
  using P = Pack<T>;
  using Few = Pack<T, std::min<std::size_t>(4, P::lanes)>;
  const std::size_t last = (p.depth - 1) / P::lanes * P::lanes;
  const auto tail = P::first_lanes(p.depth - last);
  for (; p.rows >= Rows; p.rows -= Rows, p = p.from(Rows, 0)) {
    for (std::size_t col = 0; col < cols; col += Few::lanes) {
      P sums[Rows][Few::lanes];
      const T* b[Few::lanes];
      for (std::size_t j = 0; j < Few::lanes; ++j)
        b[j] = p.b + std::min(col + j, cols - 1) * p.b_row;
      const auto add = [&] [[gnu::always_inline]] (auto load) {
        P from_a[Rows];
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Rows; ++i) from_a[i] = load(p.a + i * p.a_row);
#pragma GCC unroll 8
        for (std::size_t j = 0; j < Few::lanes; ++j) {
          const P from_b = load(b[j]);
#pragma GCC unroll 8
          for (std::size_t i = 0; i < Rows; ++i) sums[i][j] = fma(from_a[i], from_b, sums[i][j]);
        }
      };
      add([&](const T* row) { return where(tail, P::load(row + last), 0); });
      for (std::size_t k = 0; k < last; k += P::lanes)
        add([k](const T* row) { return P::load(row + k); });
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Rows; ++i) {
        Few totals = fold_each<Summing, Few>(sums[i]);
        if (p.d) totals = fma(totals, *p.alpha, Few::load(p.d + i * p.d_row + col));
        totals.store(p.c + i * p.c_row + col);
      }
    }
  }
  if constexpr (Rows > 1) dot_blocks<Rows - 1>(p, cols);
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
