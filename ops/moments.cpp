#include <algorithm>

#include <tapegrad/ops/moments.hpp>

namespace tapegrad {
namespace {

template <class T>
[[gnu::flatten]] void adam_pass(const Call& step) {
  using P = Pack<T>;
  const Call &mean = (&step)[-2], &square = (&step)[-1];
  const auto single = [](const Call& call, std::size_t k) { return P(*call.in[k].as<T>()); };
  const P keep_m = single(mean, 2), gain_m = single(mean, 3), keep_v = single(square, 2),
          gain_v = single(square, 3);
  const P keep = single(step, 3), rate = single(step, 4), eps = single(step, 5);
  const T *old_m = mean.in[0].as<T>(), *old_v = square.in[0].as<T>(), *old_w = step.in[0].as<T>();
  const T *sample = mean.in[1].as<T>(), *root = square.in[1].as<T>();
  T *new_m = mean.out.as<T>(), *new_v = square.out.as<T>(), *new_w = step.out.as<T>();
  for (std::size_t j = 0, size = step.cols; j < size; j += P::lanes) {
    const P m = Decay::value(P::load(old_m + j), P::load(sample + j), keep_m, gain_m);
    m.store(new_m + j);
    const P v = DecaySquared::value(P::load(old_v + j), P::load(root + j), keep_v, gain_v);
    v.store(new_v + j);
    RmsStep::value(P::load(old_w + j), m, v, keep, rate, eps).store(new_w + j);
  }
}

}  // namespace

void prepare_adam(ThisLevel, Call& step, Dtype dtype) {
  Call &mean = (&step)[-2], &square = (&step)[-1];
  // The first inputs lie like the result, and the rest are single numbers.
  const auto fits = [size = step.out.shape.size()](const Call& call, std::size_t whole) {
    return std::ranges::all_of(call.in, [&](const View& x) {
      return x.shape.size() == (&x < &call.in[whole] ? size : 1);
    });
  };
  if (!fits(mean, 2) || !fits(square, 2) || !fits(step, 3)) return;
  mean.kernel = square.kernel = [](const Call&) {};
  step.kernel = dtype == f32 ? adam_pass<float> : adam_pass<double>;
}

}  // namespace tapegrad
