// Chooses how a product's panels go through memory; panels.hpp computes them.
#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/core/kernels/moves.hpp>
#include <tapegrad/core/kernels/panels.hpp>

namespace tapegrad {
namespace {

constexpr std::size_t first_cache = 32 << 10;  // bytes
constexpr std::size_t deepest = 256;           // terms that are added in turn

template <class T>
HWY_INLINE void for_each_matrix(const Call& call, auto action) {
  Product<T> p(call);
  const auto step = [](const View& x) { return x.shape.rank() > 2 ? x.strides()[1] : 0; };
  for (std::size_t left = call.out.shape.aligned(0) * call.out.shape.aligned(1); left > 0; --left) {
    action(p);
    p.a += step(call.in[0]), p.b += step(call.in[1]), p.c += step(call.out);
  }
}

template <class Form, std::size_t Vectors, class T>
void narrow_product(const Call& call) {
  Form::template panel<Vectors>(Product<T>(call));
}

template <class Form, class T>
void wide_product(const Call& call) {
  for_each_matrix<T>(call, [&](const Product<T>& p) {
    for_each_panel<T>(call.cols,
                      [&](auto vectors, std::size_t col) { one_panel<Form, vectors>(p, col); });
  });
}

template <class Form, class T>
void choose_width(Call& call) {
  const std::size_t vectors = (call.cols + Pack<T>::lanes - 1) / Pack<T>::lanes;
  call.kernel = wide_product<Form, T>;
  if (vectors > widest || call.out.shape.rank() > 2) return;
  with_vectors(vectors, [&](auto count) { call.kernel = narrow_product<Form, count, T>; });
}

// Copies B so that each panel's rows follow each other. That of column j starts at j * depth.
template <class T>
void pack_panels(const Product<T>& p, std::size_t cols, bool is_transposed, T* to) {
  constexpr std::size_t lanes = Pack<T>::lanes, together = 16;  // rows, as streams from memory
  for (std::size_t k = 0; k < p.depth; k += is_transposed ? p.depth : together) {
    for_each_panel<T>(cols, [&](auto vectors, std::size_t col) {
      constexpr std::size_t width = vectors * lanes;
      if (is_transposed) {
        return transpose_block(p.b + col * p.b_row, p.b_row, to + col * p.depth, width,
                               std::min(width, cols - col), p.depth);
      }
      for (std::size_t i = k; i < std::min(k + together, p.depth); ++i)
        copy_run(p.b + i * p.b_row + col, to + col * p.depth + i * width, width);
    });
  }
}

// Copies A into rows that lie close together, and makes the product use those.
template <class T>
void pack_rows(Product<T>& p, T* to) {
  const std::size_t stride = round_up(p.depth, 32) + 16;  // no power of 2, which caches dislike
  if (p.a_step == 1) {
    for (std::size_t i = 0; i < p.rows; ++i) copy_run(p.a + i * p.a_row, to + i * stride, p.depth);
  } else {
    transpose_block(p.a, p.a_step, to, stride, p.depth, p.rows);
  }
  p.a = to, p.a_row = stride, p.a_step = 1;
}

// The sum is taken a stretch of its depth at a time. A panel of B then stays in the first cache
// while it meets a block of A's rows, which stays in the second. Operands whose rows lie far apart
// would not, and are copied first.
template <class T>
HWY_NOINLINE void in_blocks(const Product<T>& whole, std::size_t cols, bool b_is_transposed) {
  constexpr std::size_t lanes = Pack<T>::lanes, height = 384 / sizeof(T), panel = widest * lanes;
  const std::size_t stretches = (whole.depth + deepest - 1) / deepest;
  const std::size_t depth = (whole.depth + stretches - 1) / stretches;
  const std::size_t width = round_up((whole.rows > height ? 4096 : 1024) / sizeof(T), panel);
  // A panel whose rows are several cache lines long streams well from where it lies.
  const bool streams = panel * sizeof(T) >= 256 && whole.b_row * sizeof(T) < 4096;
  const bool packs_b = b_is_transposed || (whole.rows >= (streams ? 256 : 24) && cols > panel &&
                                           depth * whole.b_row * sizeof(T) > first_cache);
  const bool packs_a = cols > 8 * panel && (whole.a_step * depth * sizeof(T) > first_cache ||
                                            whole.a_row * sizeof(T) % 2048 == 0);
  const std::size_t b_size = packs_b ? depth * round_up(std::min(cols, width), lanes) : 0;
  alignas(64) T small[first_cache / sizeof(T)];
  T* const copies = !packs_a && b_size <= std::size(small)
                        ? small
                        : scratch<T>(0, b_size + height * (deepest + 16));

  for (std::size_t first_col = 0; first_col < cols; first_col += width) {
    const std::size_t across = std::min(width, cols - first_col);
    for (std::size_t k = 0; k < whole.depth; k += depth) {
      Product<T> stretch = whole.from(0, first_col);
      stretch.depth = std::min(depth, whole.depth - k);
      stretch.a += k * whole.a_step;
      stretch.b =
          whole.b + (b_is_transposed ? first_col * whole.b_row + k : k * whole.b_row + first_col);
      if (k > 0) stretch.d = stretch.c, stretch.d_row = stretch.c_row;
      if (packs_b) pack_panels(stretch, across, b_is_transposed, copies);
      for (std::size_t row = 0; row < whole.rows; row += height) {
        Product<T> block = stretch.from(row, 0);
        block.rows = std::min(height, whole.rows - row);
        if (packs_a) pack_rows(block, copies + b_size);
        for_each_panel<T>(across, [&](auto vectors, std::size_t col) {
          if (packs_b) block.b = copies + col * (block.depth - 1), block.b_row = vectors * lanes;
          one_panel<General, vectors>(block, col);
        });
      }
    }
  }
}

// A very long sum, such as a weight's gradient over a million rows, has a third level.
template <class T>
void large_product(const Call& call) {
  constexpr std::size_t longest = deepest * deepest;
  const bool b_is_transposed = call.settings.as<Factors>().second_is_transposed;
  for_each_matrix<T>(call, [&](Product<T> p) {
    p.depth = std::min(call.depth, longest);
    in_blocks(p, call.cols, b_is_transposed);
    T* const total = p.c;
    const std::size_t size = (p.rows - 1) * p.c_row + call.cols;
    for (std::size_t k = longest; k < call.depth; k += longest) {
      p.a += longest * p.a_step, p.b += longest * (b_is_transposed ? 1 : p.b_row);
      p.depth = std::min(longest, call.depth - k), p.d = nullptr, p.c = scratch<T>(1, size);
      in_blocks(p, call.cols, b_is_transposed);
      for (std::size_t i = 0; i < size; ++i) total[i] += *p.alpha * p.c[i];
    }
  });
}

template <std::size_t Rows, class T>
void by_dots(const Call& call) {
  for_each_matrix<T>(call, [&](Product<T> p) { dot_blocks<Rows>(p, call.cols); });
}

// One column: B is dense, and each result is a dot product with a row of A.
template <class T>
void one_column(const Call& call) {
  for_each_matrix<T>(call, [&](const Product<T>& p) {
    for (std::size_t row = 0; row < p.rows; ++row) {
      const auto term = [a = p.a + row * p.a_row, b = p.b](std::size_t at) {
        return Pack<T>::load(a + at) * Pack<T>::load(b + at);
      };
      p.c[row] = fold_block<Summing, T>(1, p.depth, 0, term);
    }
  });
}

// As a row, one column is B^T A^T, and it lies the same way.
template <class T>
void column_as_row(const Call& call) {
  const bool a_is_transposed = call.settings.as<Factors>().first_is_transposed;
  const std::array<View, 2> swapped{View{call.in[1].data, {call.depth, 1}}, call.in[0]};
  Call row{.in = swapped,
           .out = call.out,
           .settings = Factors{true, !a_is_transposed},
           .rows = 1,
           .cols = call.rows,
           .depth = call.depth};
  row.kernel = a_is_transposed ? large_product<T> : by_dots<1, T>;
  if (a_is_transposed && row.depth <= longest_plain_sum) choose_width<OneRow, T>(row);
  row();
}

template <class T>
void prepare_as(Call& call) {
  const auto [a_is_transposed, b_is_transposed] = call.settings.as<Factors>();
  const std::size_t rows = call.rows = call.out.shape.aligned(2),
                    cols = call.cols = call.out.shape.cols();
  const std::size_t depth = call.depth = call.in[1].shape.aligned(b_is_transposed ? 3 : 2);
  const bool is_small =
      depth <= deepest && rows <= deepest && (rows < 24 || depth * cols * sizeof(T) <= first_cache);
  // Adding across lanes for each result must cost less than transposing B.
  const bool suits_dots = !a_is_transposed && depth <= 4 * longest_plain_sum &&
                          rows <= std::min<std::size_t>(32, 1 + 3 * depth / (2 * Pack<T>::lanes));
  call.kernel = large_product<T>;
  if (depth == 0) {
    call.kernel = [](const Call& c) {
      std::fill_n(c.out.as<T>(), c.out.shape.rows() * c.out.stride, T{0});
    };
  } else if (cols == 1) {
    const bool has_many_dots =
        call.out.shape.rank() == 2 && rows >= 4 && depth > 1 && depth <= 4 * longest_plain_sum;
    call.kernel = a_is_transposed || has_many_dots ? column_as_row<T> : one_column<T>;
  } else if (depth == 1) {
    choose_width<Outer, T>(call);
  } else if (b_is_transposed) {
    if (suits_dots) call.kernel = rows == 1 ? by_dots<1, T> : by_dots<widest, T>;
  } else if (rows == 1 && depth <= longest_plain_sum) {
    choose_width<OneRow, T>(call);
  } else if (is_small || (depth <= deepest && cols <= widest * Pack<T>::lanes)) {
    choose_width<General, T>(call);
  }
}

}  // namespace

void prepare_matmul(ThisLevel, Call& call, Dtype dtype) {
  dtype == f32 ? prepare_as<float>(call) : prepare_as<double>(call);
}

}  // namespace tapegrad
