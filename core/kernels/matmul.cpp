// The result is computed in blocks that fit in registers. Each step of the inner loop loads a few
// vectors from one row of B and multiplies them by single numbers of A, so A may lie either way.
#include <algorithm>

#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/core/kernels/reduce.hpp>
#include <tapegrad/core/threads.hpp>

namespace tapegrad {
namespace {

constexpr bool many_registers = vector_bytes == 64 || HWY_ARCH_ARM_A64;
constexpr std::size_t widest = many_registers ? 4 : 2;  // vectors across a block
constexpr std::size_t tallest(std::size_t vectors) { return vectors == widest ? 6 : 8; }

template <class T>
struct Product {
  const T *a, *b, *d;
  T* c;
  std::size_t a_row, a_step, b_row, d_row, c_row;  // strides
  std::size_t rows, depth;
  T alpha;

  HWY_INLINE explicit Product(const Call& call)
      : a(call.in[0].as<T>()),
        b(call.in[1].as<T>()),
        d(call.in.size() > 2 ? call.in[2].as<T>() : nullptr),
        c(call.out.as<T>()),
        a_row(call.attributes.transposed ? 1 : call.in[0].stride),
        a_step(call.attributes.transposed ? call.in[0].stride : 1),
        b_row(call.in[1].stride),
        d_row(d && call.in[2].shape.aligned(2) > 1 ? call.in[2].stride : 0),
        c_row(call.out.stride),
        rows(call.rows),
        depth(call.depth),
        alpha(call.in.size() > 3 ? *call.in[3].as<T>() : 1) {}

  HWY_INLINE void finish(Pack<T> sum, std::size_t row, std::size_t col) const {
    if (d) sum = fma(sum, alpha, Pack<T>::load(d + row * d_row + col));
    sum.store(c + row * c_row + col);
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

// Rows from `row` on, in blocks of Rows, and what is left in ever smaller ones.
template <std::size_t Rows, std::size_t Vectors, class T>
HWY_INLINE void blocks(const Product<T>& p, std::size_t row, std::size_t col) {
  for (; row + Rows <= p.rows; row += Rows) {
    if (Rows == 6 && p.rows - row == 8) break;  // 4 + 4 keeps more registers busy than 6 + 2
    Pack<T> sums[Rows][Vectors];
    const T *a = p.a + row * p.a_row, *b = p.b + col;
    for (std::size_t k = p.depth; k > 0; --k, a += p.a_step, b += p.b_row)
      accumulate(sums, a, p.a_row, b);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v)
        p.finish(sums[i][v], row + i, col + v * Pack<T>::lanes);
    }
  }
  if constexpr (Rows > 1) blocks<(Rows > 4 ? 4 : Rows / 2), Vectors>(p, row, col);
}

// Each of these computes a panel of the result: all rows, Vectors wide, from column `col`.
struct General {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(const Product<T>& p, std::size_t col) {
    blocks<tallest(Vectors), Vectors>(p, 0, col);
  }
};

// One row. Even and odd steps have their own sums, which halves the chain of dependent additions.
struct OneRow {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(const Product<T>& p, std::size_t col) {
    Pack<T> even[1][Vectors], odd[1][Vectors];
    const T *a = p.a, *b = p.b + col;
    std::size_t k = p.depth;
    for (; k >= 2; k -= 2, a += 2 * p.a_step, b += 2 * p.b_row) {
      accumulate(even, a, 0, b);
      accumulate(odd, a + p.a_step, 0, b + p.b_row);
    }
    if (k == 1) accumulate(even, a, 0, b);
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v)
      p.finish(even[0][v] + odd[0][v], 0, col + v * Pack<T>::lanes);
  }
};

// Depth one: an outer product.
struct Outer {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(const Product<T>& p, std::size_t col) {
    Pack<T> from_b[Vectors];
    for (std::size_t v = 0; v < Vectors; ++v)
      from_b[v] = Pack<T>::load(p.b + col + v * Pack<T>::lanes);
    for (std::size_t row = 0; row < p.rows; ++row) {
      const Pack<T> from_a = p.a[row * p.a_row];
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v)
        p.finish(from_a * from_b[v], row, col + v * Pack<T>::lanes);
    }
  }
};

template <class Form, std::size_t Vectors, class T>
void narrow_product(const Call& call) {
  Form::template panel<Vectors>(Product<T>(call), 0);
}

template <class Form, std::size_t Vectors, class T>
HWY_NOINLINE void one_panel(const Product<T>& shared, std::size_t col) {
  const Product<T> p = shared;  // a copy that no store can change stays in registers
  Form::template panel<Vectors>(p, col);
}

// Calls `action` with the count, which is at most `widest`, as a compile-time constant.
template <std::size_t Vectors = widest, class Action>
HWY_INLINE void with_vectors(std::size_t count, Action action) {
  if constexpr (Vectors > 1) {
    if (count < Vectors) return with_vectors<Vectors - 1>(count, action);
  }
  action(std::integral_constant<std::size_t, Vectors>{});
}

template <class Form, class T>
void wide_product(const Call& call) {
  constexpr std::size_t lanes = Pack<T>::lanes;
  Product<T> p(call);
  const std::size_t batches = call.out.shape.aligned(0) * call.out.shape.aligned(1);
  for (std::size_t batch = 0; batch < batches; ++batch) {
    for (std::size_t col = 0, left = (call.cols + lanes - 1) / lanes; left > 0;) {
      const std::size_t vectors = left == widest + 1 ? (left + 1) / 2 : std::min(left, widest);
      with_vectors(vectors, [&](auto count) { one_panel<Form, count>(p, col); });
      col += vectors * lanes;
      left -= vectors;
    }
    p.a += call.in[0].strides()[1];
    p.b += call.in[1].strides()[1];
    p.c += call.out.strides()[1];
  }
}

template <class Form, class T>
void choose_width(Call& call) {
  const std::size_t vectors = (call.cols + Pack<T>::lanes - 1) / Pack<T>::lanes;
  call.kernel = wide_product<Form, T>;
  if (vectors > widest || call.out.shape.rank() > 2) return;
  with_vectors(vectors, [&](auto count) { call.kernel = narrow_product<Form, count, T>; });
}

// One column: B is dense, and each result is a dot product with a row of A.
template <class T>
void dot_products(const Call& call) {
  const std::size_t depth = call.depth, stride = call.in[0].stride;
  const T *a = call.in[0].as<T>(), *b = call.in[1].as<T>();
  T* out = call.out.as<T>();
  for (std::size_t batch = call.out.shape.size() / call.rows; batch > 0; --batch, b += depth) {
    for (std::size_t row = call.rows; row > 0; --row, a += stride) {
      const auto term = [a, b](std::size_t at) {
        return Pack<T>::load(a + at) * Pack<T>::load(b + at);
      };
      *out++ = depth == 0 ? 0 : fold_block<Summing, T>(1, depth, 0, term);
    }
  }
}

// One column from a transposed A: as a row, the result is B^T A^T, and it lies the same way.
template <class T>
void transposed_column(const Call& call) {
  const std::array<View, 2> swapped{call.in[1], call.in[0]};
  Call row{.in = swapped,
           .out = call.out,
           .attributes = {.transposed = 1},
           .rows = 1,
           .cols = call.rows,
           .depth = call.depth};
  choose_width<OneRow, T>(row);
  row();
}

}  // namespace

void prepare_matmul(Call& call, Dtype dtype) {
  call.rows = call.out.shape.aligned(2);
  call.cols = call.out.shape.cols();
  call.depth = call.in[1].shape.aligned(2);
  with_type(dtype, [&]<class T>(T) {
    if (call.cols == 1) {
      call.kernel = call.attributes.transposed ? transposed_column<T> : dot_products<T>;
    } else if (call.depth == 1) {
      choose_width<Outer, T>(call);
    } else if (call.rows == 1) {
      choose_width<OneRow, T>(call);
    } else {
      choose_width<General, T>(call);
    }
  });
}

void multiply_on_all_cores(Call& call, Dtype dtype) {
  constexpr std::size_t least_work = 1 << 20, row_unit = 16;  // multiplications for a thread
  prepare_matmul(call, dtype);
  const std::size_t parts = std::min({call.rows * call.cols * call.depth / least_work,
                                      call.rows / (2 * row_unit), std::size_t{16}});
  if (parts < 2 || call.out.shape.rank() > 2) return call();
  const std::size_t rows = round_up((call.rows + parts - 1) / parts, row_unit);
  parallel_for((call.rows + rows - 1) / rows, [&](std::size_t i) {
    std::array<View, 2> in{call.in[0], call.in[1]};
    Call part = call;
    part.in = in;
    part.rows = std::min(rows, call.rows - i * rows);
    part.out.shape = call.out.shape.with(0, part.rows);
    in[0].data += i * rows * in[0].stride * size_of(dtype);
    part.out.data += i * rows * part.out.stride * size_of(dtype);
    part();
  });
}

}  // namespace tapegrad
