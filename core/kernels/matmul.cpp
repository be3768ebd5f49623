// The result is computed in blocks that fit in registers. Each step of the inner loop loads a few
// vectors from one row of B and multiplies them by single numbers of A, so A may lie either way.
#include <algorithm>

#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/core/kernels/reduce.hpp>
#include <tapegrad/core/support/threads.hpp>

namespace tapegrad {
namespace {

constexpr bool many_registers = vector_bytes == 64 || HWY_ARCH_ARM_A64;
constexpr std::size_t widest = many_registers ? 4 : 2;  // vectors across a block
constexpr std::size_t tallest(std::size_t vectors) { return vectors == widest ? 6 : 8; }

HWY_INLINE bool is_transposed(const Call& call) {
  return call.settings.as<Factors>().first_is_transposed;
}

template <class T>
struct Product {
  const T *a, *b, *d;
  T* c;
  std::size_t a_row, a_step, b_row, d_row, c_row;  // strides
  std::size_t rows, depth;
  T alpha;
  bool scaled;

  HWY_INLINE explicit Product(const Call& call)
      : a(call.in[0].as<T>()),
        b(call.in[1].as<T>()),
        d(call.in.size() > 2 ? call.in[2].as<T>() : nullptr),
        c(call.out.as<T>()),
        a_row(is_transposed(call) ? 1 : call.in[0].stride),
        a_step(is_transposed(call) ? call.in[0].stride : 1),
        b_row(call.in[1].stride),
        d_row(d && call.in[2].shape.aligned(2) > 1 ? call.in[2].stride : 0),
        c_row(call.out.stride),
        rows(call.rows),
        depth(call.depth),
        alpha(call.in.size() > 3 ? *call.in[3].as<T>() : 1),
        scaled(call.in.size() > 3) {}

  // Stores the next row of the result.
  template <std::size_t Vectors>
  HWY_INLINE void finish_row(Pack<T> (&sums)[Vectors]) {
    if (d) {
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v)
        sums[v] = fma(sums[v], alpha, Pack<T>::load(d + v * Pack<T>::lanes));
      d += d_row;
    }
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) sums[v].store(c + v * Pack<T>::lanes);
    c += c_row;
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
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i) p.finish_row(sums[i]);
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
    if (p.d && !p.scaled) {  // start from the bias, rather than wait to add it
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
    p.finish_row(even[0]);
  }
};

// Depth one: an outer product.
struct Outer {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(Product<T> p) {
    Pack<T> from_b[Vectors];
    for (std::size_t v = 0; v < Vectors; ++v) from_b[v] = Pack<T>::load(p.b + v * Pack<T>::lanes);
    const auto rows = [&](auto element) {
      do {
        const Pack<T> from_a = *p.a * p.alpha;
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
void narrow_product(const Call& call) {
  Form::template panel<Vectors>(Product<T>(call));
}

template <class Form, std::size_t Vectors, class T>
HWY_NOINLINE void one_panel(const Product<T>& whole, std::size_t col) {
  Product<T> p = whole;
  p.b += col, p.c += col;
  if (p.d) p.d += col;
  Form::template panel<Vectors>(p);
}

// A long sum, such as a weight's gradient over many rows, is taken a stretch at a time.
struct Deep {
  template <std::size_t Vectors, class T>
  static HWY_INLINE void panel(Product<T> p) {
    constexpr std::size_t height = 24, stretch = 256, lanes = Pack<T>::lanes,
                          width = Vectors * lanes;
    for (; p.rows > 0; p.rows -= std::min(p.rows, height), p.a += height * p.a_row) {
      T terms[height * width], totals[height * width]{}, errors[height * width]{};
      Product<T> part = p;
      part.rows = std::min(p.rows, height), part.c = terms, part.c_row = width, part.d = nullptr;
      for (std::size_t k = 0; k < p.depth; k += stretch) {
        part.depth = std::min(stretch, p.depth - k);
        part.a = p.a + k * p.a_step, part.b = p.b + k * p.b_row;
        one_panel<General, Vectors>(part, 0);
        for (std::size_t i = 0; i < part.rows * width; ++i)
          add_compensated(totals[i], errors[i], terms[i]);
      }
      for (std::size_t i = 0; i < part.rows; ++i) {
        Pack<T> sums[Vectors];
        for (std::size_t v = 0; v < Vectors; ++v)
          sums[v] = Pack<T>::load(totals + i * width + v * lanes);
        p.finish_row(sums);
      }
    }
  }
};

// Calls `action` with the count, which is at most `widest`, as a compile-time constant.
template <std::size_t Vectors = widest, class Action>
HWY_INLINE void with_vectors(std::size_t count, Action action) {
  if constexpr (Vectors > 1) {
    if (count < Vectors) return with_vectors<Vectors - 1>(count, action);
  }
  action(std::integral_constant<std::size_t, Vectors>{});
}

template <class T>
HWY_INLINE void for_each_panel(const Call& call, auto action) {
  for (std::size_t col = 0, left = (call.cols + Pack<T>::lanes - 1) / Pack<T>::lanes; left > 0;) {
    const std::size_t vectors = left == widest + 1 ? (left + 1) / 2 : std::min(left, widest);
    with_vectors(vectors, [&](auto count) { action(count, col); });
    col += vectors * Pack<T>::lanes;
    left -= vectors;
  }
}

// Where B is large, its rows lie too far apart for the cache. So each panel of it is copied to one
// place first, and serves as many rows of A as the next cache holds.
template <class T>
HWY_NOINLINE void packed_product(const Call& call, const Product<T>& whole) {
  constexpr std::size_t lanes = Pack<T>::lanes, cache_bytes = 256 << 10, row_unit = 24;
  static thread_local const auto memory =
      detail::allocate(longest_plain_sum * widest * vector_bytes);
  T* const panel = reinterpret_cast<T*>(memory.get());
  const std::size_t height = round_up(cache_bytes / (whole.depth * sizeof(T)), row_unit);
  for (std::size_t row = 0; row < whole.rows; row += height) {
    for_each_panel<T>(call, [&](auto vectors, std::size_t col) {
      T* to = panel;
      for (const T *from = whole.b + col, *const end = to + whole.depth * vectors * lanes; to < end;
           from += whole.b_row) {
        for (std::size_t v = 0; v < vectors; ++v, to += lanes)
          Pack<T>::load(from + v * lanes).store(to);
      }
      Product<T> p = whole;
      p.rows = std::min(height, whole.rows - row), p.b = panel, p.b_row = vectors * lanes;
      p.a += row * p.a_row, p.c += row * p.c_row + col;
      if (p.d) p.d += row * p.d_row + col;
      one_panel<General, vectors>(p, 0);
    });
  }
}

template <class Form, class T>
void wide_product(const Call& call) {
  Product<T> p(call);
  const std::size_t batches = call.out.shape.aligned(0) * call.out.shape.aligned(1);
  const bool packs =
      std::is_same_v<Form, General> && p.rows >= 96 && p.depth * p.b_row * sizeof(T) > 64 << 10;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    if (packs) {
      packed_product(call, p);
    } else {
      for_each_panel<T>(call,
                        [&](auto vectors, std::size_t col) { one_panel<Form, vectors>(p, col); });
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
      *out++ = fold_block<Summing, T>(1, depth, 0, term);
    }
  }
}

// One column from a transposed A: as a row, the result is B^T A^T, and it lies the same way.
template <class T>
void transposed_column(const Call& call) {
  const std::array<View, 2> swapped{call.in[1], call.in[0]};
  Call row{.in = swapped,
           .out = call.out,
           .settings = Factors{true},
           .rows = 1,
           .cols = call.rows,
           .depth = call.depth};
  row.depth > longest_plain_sum ? choose_width<Deep, T>(row) : choose_width<OneRow, T>(row);
  row();
}

}  // namespace

void prepare_matmul(Call& call, Dtype dtype) {
  call.rows = call.out.shape.aligned(2);
  call.cols = call.out.shape.cols();
  call.depth = call.in[1].shape.aligned(2);
  with_type(dtype, [&]<class T>(T) {
    if (call.depth == 0) {
      call.kernel = [](const Call& c) {
        std::fill_n(c.out.as<T>(), c.out.shape.rows() * c.out.stride, T{0});
      };
    } else if (call.cols == 1) {
      call.kernel = is_transposed(call) ? transposed_column<T> : dot_products<T>;
    } else if (call.depth > longest_plain_sum) {
      choose_width<Deep, T>(call);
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
                                      call.rows / (2 * row_unit), 2 * get_num_threads()});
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
