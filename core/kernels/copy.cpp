#include <algorithm>
#include <utility>

#include <tapegrad/core/kernels/copy.hpp>
#include <tapegrad/core/kernels/folds.hpp>
#include <tapegrad/core/kernels/moves.hpp>

namespace tapegrad {
namespace {

using Strides = std::array<std::size_t, 4>;

// Calls row(a, b, c) with the offsets of each row of `shape` under three sets of strides.
template <class Row>
HWY_INLINE void for_each_row(const Shape shape, const Strides a, const Strides b, const Strides c,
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
  const auto by_rows = [&](auto row) {
    for_each_row(shape, to_strides, from_strides, {},
                 [=](std::size_t a, std::size_t b, std::size_t) { row(from + b, to + a); });
  };
  if (from_step == 0) return by_rows([=](const T* x, T* y) { std::fill_n(y, cols, *x); });
  if (to_step == 1 && from_step == 1)
    return by_rows([=](const T* x, T* y) { copy_run(x, y, cols); });
  by_rows([=](const T* x, T* y) {
    for (std::size_t j = 0; j < cols; ++j) y[j * to_step] = x[j * from_step];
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
  const auto as_rows = [](View x) {  // a column is dense
    return x.stride == 1 ? View{x.data, {x.shape.size()}} : x;
  };
  const View from = as_rows(call.in[0]), to = as_rows(call.out);
  const T* source = from.as<T>();
  T* target = to.as<T>();
  std::size_t read = 0, written = 0;  // within the current rows
  for (std::size_t left = to.shape.size(), run = 0; left > 0; left -= run) {
    run = std::min(from.shape.cols() - read, to.shape.cols() - written);
    copy_run(source + read, target + written, run);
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

template <class T>
HWY_INLINE std::size_t checked_index(T position, std::size_t size) {
  const auto whole =
      static_cast<std::uint32_t>(position >= 0 && position < T(0x1p31) ? position : T(0x1p31));
  if (whole >= size || static_cast<T>(whole) != position) refuse_index(position, size);
  return whole;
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
  const T factor = call.in.size() > 3 ? *call.in[3].as<T>() : 1;
  if (Scatter && !adds) clear<T>(whole);
  if (adds && whole.data != call.in[2].data)
    copy_values(whole, dtype_of<T>, call.in[2], dtype_of<T>);
  T *const parts = part.as<T>(), *const wholes = whole.as<T>();
  const T* const positions = index.as<T>();
  const auto for_each_pair = [&](auto action) {
    const auto row = [&](std::size_t p, std::size_t w, std::size_t i) {
      // A whole row is often taken from one place, as in an embedding.
      if (slot < 3 && std::memcmp(positions + i, positions + i + 1, (cols - 1) * sizeof(T)) == 0) {
        const std::size_t first = w + checked_index(positions[i], size) * step;
        for (std::size_t j = 0; j < cols; ++j) action(parts[p + j], first + j);
        return;
      }
      for (std::size_t j = 0; j < cols; ++j)
        action(parts[p + j], w + j * strides[3] + checked_index(positions[i + j], size) * step);
    };
    for_each_row(part.shape, part.strides(), strides, index.strides(), row);
  };
  if constexpr (!Scatter) {
    for_each_pair([&](T& x, std::size_t chosen) { x = wholes[chosen]; });
  } else if (part.shape.aligned(slot) <= longest_plain_sum) {
    for_each_pair([&](T x, std::size_t chosen) { wholes[chosen] += factor * x; });
  } else {
    T* const errors = scratch<T>(0, whole.shape.rows() * whole.stride);
    for_each_pair([=](T, std::size_t chosen) { errors[chosen] = 0; });
    for_each_pair([=](T x, std::size_t chosen) {
      add_compensated(wholes[chosen], errors[chosen], factor * x);
    });
  }
}

template <class T>
void transpose_by_squares(const Call& call) {
  const View &from = call.in[0], &to = call.out;
  for (std::size_t batch = 0; batch < call.depth; ++batch) {
    transpose_block(from.as<T>() + batch * call.rows * from.stride, from.stride,
                    to.as<T>() + batch * call.cols * to.stride, to.stride, call.rows, call.cols);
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
  const auto load_all = [&, first = call.first_row,
                         end = call.first_row + call.rows] [[gnu::always_inline]] (
                            std::size_t rows_each, std::size_t width) {
    for (std::size_t i = first; i < end; ++i) {
      const From* from = data + (feed.rows ? feed.rows[i] : i) * rows_each * cols;
      for (std::size_t k = 0; k < rows_each; ++k, to += stride)
        load_row(from + k * cols, to, width);
    }
  };
  // Narrow rows would spend most of their time on the inner loops, so those get fixed lengths.
  if (depth == 1 && cols == 1) return load_all(1, 1);
  if (depth == 1 && cols <= Pack<To>::lanes && std::is_same_v<From, To>)
    return load_all(1, Pack<To>::lanes);
  load_all(depth, cols);
}

template <class From, class To>
void load_one_row(const Call& call) {
  const Feed& feed = *call.in[0].as<Feed>();
  const std::size_t row = feed.rows ? feed.rows[call.first_row] : call.first_row;
  load_row(static_cast<const From*>(feed.data) + row * call.cols, call.out.as<To>(), call.cols);
}

}  // namespace

void prepare_broadcast(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? broadcast<float> : broadcast<double>;
}

void prepare_reshape(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? reshape<float> : reshape<double>;
}

void prepare_swap(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? transpose_by_elements<float, 1> : transpose_by_elements<double, 1>;
}

void prepare_slice(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? slice<float, false> : slice<double, false>;
}

void prepare_embed(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? slice<float, true> : slice<double, true>;
}

void prepare_concat(ThisLevel, Call& call, Dtype dtype) {
  call.cols = std::ranges::all_of(call.in, [](const View& part) { return part.shape.size() == 1; });
  call.kernel = dtype == f32 ? concat<float> : concat<double>;
}

void prepare_gather(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? gather<float, false> : gather<double, false>;
}

void prepare_scatter(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? gather<float, true> : gather<double, true>;
}

void prepare_transpose(ThisLevel, Call& call, Dtype dtype) {
  const Shape& shape = call.in[0].shape;
  call.rows = shape.aligned(2);
  call.cols = shape.cols();
  call.depth = shape.aligned(0) * shape.aligned(1);
  with_type(dtype, [&]<class T>(T) {
    call.kernel =
        call.rows == 1 || call.cols == 1 ? transpose_by_elements<T> : transpose_by_squares<T>;
  });
}

void prepare_load(ThisLevel, Call& call, Dtype to) {
  const Shape& shape = call.out.shape;
  call.rows = shape.rank() == 0 ? 1 : shape[0];
  call.cols = shape.rank() < 2 ? 1 : shape.cols();
  call.depth = shape.size() / (call.rows * call.cols);
  with_type(call.settings.as<Dtype>(), [&]<class From>(From) {
    with_type(to, [&]<class To>(To) {
      call.kernel = call.rows * call.depth == 1 ? load_one_row<From, To> : load<From, To>;
    });
  });
}

}  // namespace tapegrad
