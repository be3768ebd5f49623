#include <algorithm>

#include <tapegrad/core/kernels/moves.hpp>
#include <tapegrad/core/kernels/patches.hpp>

namespace tapegrad {
namespace {

// Calls row(pixels, run) for each row of pixels that has one place in its patches, with
// the run of the columns that holds them.
template <class T>
HWY_INLINE void for_each_run(const Patches patch, const View image, const View columns, auto row) {
  const std::size_t across = patch.across(image.shape), down = patch.down(image.shape);
  const std::size_t plane = image.strides()[1], planes = image.shape[0] * image.shape[1];
  const std::size_t next_row = std::size_t{patch.stride} * image.stride;
  T* first = columns.as<T>();
  for (std::size_t i = 0; i < planes; ++i) {
    for (std::size_t y = 0; y < patch.height; ++y) {
      for (std::size_t x = 0; x < patch.width; ++x, first += columns.stride) {
        T *pixels = image.as<T>() + i * plane + y * image.stride + x, *run = first;
        for (std::size_t left = down; left > 0; --left, run += across, pixels += next_row)
          row(pixels, run);
      }
    }
  }
}

// A table that takes lane j from lane source(j).
template <class P>
HWY_INLINE auto lanes_from(auto source) {
  hwy::MakeSigned<typename P::Number> table[P::lanes];
  for (std::size_t j = 0; j < P::lanes; ++j)
    table[j] =
        static_cast<std::remove_extent_t<decltype(table)>>(std::min(source(j), P::lanes - 1));
  return hn::SetTableIndices(P::tag, table);
}

// Both move whole vectors, which reach past a run, wherever that is into what comes later.
template <class T>
void unfold(const Call& call) {
  using P = Pack<T>;
  const auto patch = call.settings.as<Patches>();
  const std::size_t across = patch.across(call.in[0].shape), step = patch.stride;
  const std::size_t each = (P::lanes + step - 1) / step;  // from one vector of pixels
  const T* const end = call.out.as<T>() + call.out.shape.rows() * call.out.stride;
  const auto move = [&](auto picked) {
    for_each_run<T>(patch, call.in[0], call.out, [=](const T* pixels, T* run) {
      if (run + across + P::lanes > end) [[unlikely]] {
        for (std::size_t j = 0; j < across; ++j) run[j] = pixels[j * step];
        return;
      }
      std::size_t j = 0;
      do picked(P::load(pixels + j * step)).store(run + j);
      while ((j += each) < across);
    });
  };
  if (step == 1) return move([](P x) { return x; });
  const auto table = lanes_from<P>([=](std::size_t j) { return j * step; });
  move([=](P x) { return P(hn::TableLookupLanes(x.raw, table)); });
}

template <class T>
void add_patches_back(const Call& call) {
  using P = Pack<T>;
  const auto patch = call.settings.as<Patches>();
  const std::size_t across = patch.across(call.out.shape), step = patch.stride;
  const std::size_t each = (P::lanes + step - 1) / step, last = (across - 1) / each * each;
  T* const end = call.out.as<T>() + call.out.shape.rows() * call.out.stride;
  std::fill(call.out.as<T>(), end, T{0});
  T sources[P::lanes];  // of each lane in a run; NaN where there is none
  for (std::size_t j = 0; j < P::lanes; ++j)
    sources[j] = j % step == 0 ? static_cast<T>(j / step) : NAN;  // NOLINT
  const auto whole = P::load(sources) < each, ragged = P::load(sources) < across - last;
  const auto move = [&](auto spread) {
    for_each_run<T>(patch, call.out, call.in[0], [=](T* pixels, const T* run) {
      if (pixels + last * step + P::lanes > end) [[unlikely]] {
        for (std::size_t j = 0; j < across; ++j) pixels[j * step] += run[j];
        return;
      }
      const auto add = [&](std::size_t j, auto mask) {
        T* const to = pixels + j * step;
        (P::load(to) + where(mask, spread(P::load(run + j)), 0)).store(to);
      };
      for (std::size_t j = 0; j < last; j += each) add(j, whole);
      add(last, ragged);
    });
  };
  if (step == 1) return move([](P x) { return x; });
  const auto table = lanes_from<P>([=](std::size_t j) { return j / step; });
  move([=](P x) { return P(hn::TableLookupLanes(x.raw, table)); });
}

}  // namespace

void prepare_unfold(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? unfold<float> : unfold<double>;
}

void prepare_fold(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? add_patches_back<float> : add_patches_back<double>;
}

}  // namespace tapegrad
