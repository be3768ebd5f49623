#include <algorithm>
#include <utility>
#include <vector>

#include <tapegrad/core/kernels/copy.hpp>
#include <tapegrad/core/kernels/reduce.hpp>

namespace tapegrad {
namespace {

using Strides = std::array<std::size_t, 4>;

// Calls row(a, b, c) with the offsets of each row of `shape` under three sets of strides.
template <class Row>
void for_each_row(const Shape& shape, const Strides& a, const Strides& b, const Strides& c,
                  Row row) {
  for (std::size_t i = 0; i < shape.aligned(0); ++i) {
    for (std::size_t j = 0; j < shape.aligned(1); ++j) {
      for (std::size_t k = 0, rows = shape.aligned(2); k < rows; ++k) {
        const auto offset = [&](const Strides& s) { return i * s[0] + j * s[1] + k * s[2]; };
        row(offset(a), offset(b), offset(c));
      }
    }
  }
}

template <class T>
void copy_strided(const Shape& shape, T* to, const Strides& to_strides, const T* from,
                  const Strides& from_strides) {
  if (shape.cols() == 1 && shape.rank() > 1) {  // run the inner loop along the axis before
    const auto drop_last = [](const Strides& s) { return Strides{0, s[0], s[1], s[2]}; };
    Shape shorter;
    for (std::size_t axis = 0; axis + 1 < shape.rank(); ++axis) shorter.push_back(shape[axis]);
    return copy_strided(shorter, to, drop_last(to_strides), from, drop_last(from_strides));
  }
  const std::size_t cols = shape.cols(), to_step = to_strides[3], from_step = from_strides[3];
  for_each_row(shape, to_strides, from_strides, {}, [&](std::size_t a, std::size_t b, std::size_t) {
    if (from_step == 0) {
      std::fill_n(to + a, cols, from[b]);
    } else if (to_step == 1 && from_step == 1 && cols >= 16) {
      std::copy_n(from + b, cols, to + a);
    } else {
      for (std::size_t j = 0; j < cols; ++j) to[a + j * to_step] = from[b + j * from_step];
    }
  });
}

std::size_t slot_of(const Call& call) {
  return Shape::max_rank - call.out.shape.rank() + call.settings.as<Along>().axis;
}

template <class T>
void clear(const View& view) {
  std::fill_n(view.as<T>(), view.shape.rows() * view.stride, T{0});
}

template <class T>
void broadcast(const Call& call) {
  const View& from = call.in[0];
  Strides strides = from.strides();
  for (std::size_t slot = 0; slot < 4; ++slot) strides[slot] *= from.shape.aligned(slot) != 1;
  copy_strided(call.out.shape, call.out.as<T>(), call.out.strides(), from.as<T>(), strides);
}

template <class T>
void reshape(const Call& call) {
  const View &from = call.in[0], &to = call.out;
  const T* source = from.as<T>();
  T* target = to.as<T>();
  std::size_t read = 0, written = 0;  // within the current rows
  for (std::size_t left = to.shape.size(), run = 0; left > 0; left -= run) {
    run = std::min(from.shape.cols() - read, to.shape.cols() - written);
    for (std::size_t j = 0; j < run; ++j) target[written + j] = source[read + j];
    if ((read += run) == from.shape.cols()) read = 0, source += from.stride;
    if ((written += run) == to.shape.cols()) written = 0, target += to.stride;
  }
}

template <class T, bool Embed>
void slice(const Call& call) {
  const View &part = Embed ? call.in[0] : call.out, &whole = Embed ? call.out : call.in[0];
  Strides strides = whole.strides();
  T* first = whole.as<T>() + call.settings.as<SliceRange>().start * strides[slot_of(call)];
  strides[slot_of(call)] *= call.settings.as<SliceRange>().step;
  if constexpr (Embed) {
    clear<T>(whole);
    copy_strided(part.shape, first, strides, part.as<T>(), part.strides());
  } else {
    copy_strided(part.shape, part.as<T>(), part.strides(), first, strides);
  }
}

template <class T>
void concat(const Call& call) {
  const Strides strides = call.out.strides();
  const std::size_t slot = slot_of(call);
  T* to = call.out.as<T>();
  if (call.cols == 1) {  // stacked scalars
    for (const View& part : call.in) *std::exchange(to, to + strides[slot]) = *part.as<T>();
    return;
  }
  for (const View& part : call.in) {
    copy_strided(part.shape, to, strides, part.as<T>(), part.strides());
    to += part.shape.aligned(slot) * strides[slot];
  }
}

// Where many terms may meet in one sum, each sum carries its rounding error to the next term.
template <class T, bool Scatter>
void gather(const Call& call) {
  const View &part = Scatter ? call.in[0] : call.out, &whole = Scatter ? call.out : call.in[0];
  const View& index = call.in[1];
  const std::size_t slot = slot_of(call), size = whole.shape.aligned(slot),
                    cols = part.shape.cols();
  Strides strides = whole.strides();
  const std::size_t step = std::exchange(strides[slot], 0);
  const bool adds = call.in.size() > 2;
  const T factor = adds ? *call.in[3].as<T>() : 1;
  if (Scatter && !adds) clear<T>(whole);
  if (adds && whole.data != call.in[2].data)
    copy_values(whole, dtype_of<T>, call.in[2], dtype_of<T>);
  T *const parts = part.as<T>(), *const wholes = whole.as<T>();
  const T* const positions = index.as<T>();
  const auto for_each_pair = [&](auto action) {
    const auto row = [&](std::size_t p, std::size_t w, std::size_t i) {
      for (std::size_t j = 0; j < cols; ++j) {
        const T position = positions[i + j];
        const auto whole_part = static_cast<std::uint32_t>(
            position >= 0 && position < T(0x1p31) ? position : T(0x1p31));
        if (whole_part >= size || static_cast<T>(whole_part) != position) {
          fail("gather: index or class {} is not a whole number from 0 to {}", double{position},
               static_cast<double>(size) - 1);
        }
        action(parts[p + j], w + j * strides[3] + whole_part * step);
      }
    };
    for_each_row(part.shape, part.strides(), strides, index.strides(), row);
  };
  if constexpr (!Scatter) {
    for_each_pair([&](T& x, std::size_t chosen) { x = wholes[chosen]; });
  } else if (part.shape.aligned(slot) <= longest_plain_sum) {
    for_each_pair([&](T x, std::size_t chosen) { wholes[chosen] += factor * x; });
  } else {
    static thread_local std::vector<T> errors;
    errors.resize(std::max(errors.size(), whole.shape.rows() * whole.stride));
    for_each_pair([own = errors.data()](T, std::size_t chosen) { own[chosen] = 0; });
    for_each_pair([&, own = errors.data()](T x, std::size_t chosen) {
      add_compensated(wholes[chosen], own[chosen], factor * x);
    });
  }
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

// Only the first `Width` columns of each square are stored, so the rest are never computed.
template <class T, std::size_t Width>
void transpose_by_squares(const Call& call) {
  using P = Pack<T>;
  const std::size_t rows = call.rows, cols = call.cols;
  const std::size_t from_stride = call.in[0].stride, to_stride = call.out.stride;
  const T* from = call.in[0].as<T>();
  T* to = call.out.as<T>();
  for (std::size_t batch = call.depth; batch > 0; --batch) {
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
    from += rows * from_stride;
    to += cols * to_stride;
  }
}

template <class T, std::size_t Slot = 2>
void transpose_by_elements(const Call& call) {
  Strides strides = call.in[0].strides();
  std::swap(strides[Slot], strides[Slot + 1]);
  copy_strided(call.out.shape, call.out.as<T>(), call.out.strides(), call.in[0].as<T>(), strides);
}

template <class From, class To>
HWY_INLINE void load_row(const From* from, To* to, std::size_t cols) {
  if constexpr (std::is_same_v<From, To>) {
    if (cols > 1) {  // whole vectors: tensors can be read past their end
      for (std::size_t j = 0; j < cols; j += Pack<To>::lanes)
        Pack<To>::load(from + j).store(to + j);
      return;
    }
  }
  for (std::size_t j = 0; j < cols; ++j) to[j] = static_cast<To>(from[j]);
}

// call.rows positions along the first axis, each of call.depth rows of call.cols elements.
template <class From, class To>
void load(const Call& call) {
  const Feed feed = *call.in[0].as<Feed>();
  const std::size_t cols = call.cols, depth = call.depth, stride = cols == 1 ? 1 : call.out.stride;
  const auto* data = static_cast<const From*>(feed.data);
  To* to = call.out.as<To>();
  if (!feed.rows && stride == cols) {
    std::copy_n(data + call.first_row * depth * cols, call.rows * depth * cols, to);
    return;
  }
  for (std::size_t i = call.first_row, end = i + call.rows; i < end; ++i) {
    const From* from = data + (feed.rows ? feed.rows[i] : i) * depth * cols;
    for (std::size_t k = 0; k < depth; ++k, to += stride) load_row(from + k * cols, to, cols);
  }
}

template <class From, class To>
void load_one_row(const Call& call) {
  const Feed& feed = *call.in[0].as<Feed>();
  const std::size_t row = feed.rows ? feed.rows[call.first_row] : call.first_row;
  load_row(static_cast<const From*>(feed.data) + row * call.cols, call.out.as<To>(), call.cols);
}

}  // namespace

void prepare_broadcast(Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? broadcast<float> : broadcast<double>;
}

void prepare_reshape(Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? reshape<float> : reshape<double>;
}

void prepare_swap(Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? transpose_by_elements<float, 1> : transpose_by_elements<double, 1>;
}

void prepare_slice(Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? slice<float, false> : slice<double, false>;
}

void prepare_embed(Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? slice<float, true> : slice<double, true>;
}

void prepare_concat(Call& call, Dtype dtype) {
  call.cols = std::ranges::all_of(call.in, [](const View& part) { return part.shape.size() == 1; });
  call.kernel = dtype == f32 ? concat<float> : concat<double>;
}

void prepare_gather(Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? gather<float, false> : gather<double, false>;
}

void prepare_scatter(Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? gather<float, true> : gather<double, true>;
}

void prepare_transpose(Call& call, Dtype dtype) {
  const Shape& shape = call.in[0].shape;
  call.rows = shape.aligned(2);
  call.cols = shape.cols();
  call.depth = shape.aligned(0) * shape.aligned(1);
  with_type(dtype, [&]<class T>(T) {
    constexpr std::size_t lanes = Pack<T>::lanes, half = (lanes + 1) / 2;
    call.kernel =
        call.cols <= half ? transpose_by_squares<T, half> : transpose_by_squares<T, lanes>;
    if (call.rows == 1 || call.cols == 1) call.kernel = transpose_by_elements<T>;
  });
}

void prepare_load(Call& call, Dtype from, Dtype to) {
  const Shape& shape = call.out.shape;
  call.rows = shape.rank() == 0 ? 1 : shape[0];
  call.cols = shape.rank() < 2 ? 1 : shape.cols();
  call.depth = shape.size() / (call.rows * call.cols);
  with_type(from, [&]<class From>(From) {
    with_type(to, [&]<class To>(To) {
      call.kernel = call.rows * call.depth == 1 ? load_one_row<From, To> : load<From, To>;
    });
  });
}

void prepare_convert(Call& call, Dtype from, Dtype to) {
  with_type(from, [&]<class From>(From) {
    with_type(to, [&]<class To>(To) {
      call.kernel = [](const Call& c) {
        copy_values(c.out, dtype_of<To>, c.in[0], dtype_of<From>);
      };
    });
  });
}

}  // namespace tapegrad
