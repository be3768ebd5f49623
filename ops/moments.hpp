// The steps that optimisers share, each one pass over memory.
#pragma once

#include <tapegrad/ops/power.hpp>

namespace tapegrad {

// keep * old + gain * sample. An average of zeros decays into subnormal numbers, which are slow
// on many processors, so those become 0.
struct Decay {
  static constexpr auto name = "decay";
  template <class V>
  static V value(V old, V sample, V keep, V gain) {
    const V next = fma(keep, old, gain * sample);
    return where(abs(next) < V::smallest_normal, 0, next);
  }
  static auto vjp(int k, auto g, auto /*y*/, auto old, auto sample, auto keep, auto gain) {
    return g * std::array{keep, gain, old, sample}[static_cast<std::size_t>(k)];
  }
};
TAPEGRAD_BUILT_IN(Decay, Arg, Arg, Arg, Arg);
inline Var decay(Arg old, Arg sample, Arg keep, Arg gain) {
  return elementwise<Decay>(old, sample, keep, gain);
}

// The same for the square of the sample.
struct DecaySquared {
  static constexpr auto name = "decay_squared";
  static auto value(auto old, auto sample, auto keep, auto gain) {
    return Decay::value(old, sample * sample, keep, gain);
  }
  static auto vjp(int k, auto g, auto y, auto old, auto sample, auto keep, auto gain) {
    return Decay::vjp(k, k == 1 ? g * (2 * sample) : g, y, old, square(sample), keep, gain);
  }
};
TAPEGRAD_BUILT_IN(DecaySquared, Arg, Arg, Arg, Arg);
inline Var decay_squared(Arg old, Arg sample, Arg keep, Arg gain) {
  return elementwise<DecaySquared>(old, sample, keep, gain);
}

// All three ops of this file in one pass, as a plan runs them for Adam.
TAPEGRAD_KERNEL(prepare_adam)

// keep * w + rate * x / (sqrt(v) + eps), where v is a mean of squares.
struct RmsStep {
  static constexpr auto name = "rms_step";
  static constexpr Kernels::Joint joint{
      {&Elementwise<Decay, Arg, Arg, Arg, Arg>::op.kernels,
       &Elementwise<DecaySquared, Arg, Arg, Arg, Arg>::op.kernels},
      prepare_adam};
  static auto value(auto w, auto x, auto v, auto keep, auto rate, auto eps) {
    return fma(rate, x / (sqrt(v) + eps), keep * w);
  }
  template <class V>
  static V vjp(int k, V g, V /*y*/, V w, V x, V v, V keep, V rate, V eps) {
    const V root = sqrt(v), below = root + eps, for_eps = -rate * x / square(below);
    return g * std::array{keep, rate / below, for_eps / (2 * root), w, x / below, for_eps}
                   [static_cast<std::size_t>(k)];
  }
};
TAPEGRAD_BUILT_IN(RmsStep, Arg, Arg, Arg, Arg, Arg, Arg);
inline Var rms_step(Arg w, Arg x, Arg v, Arg keep, Arg rate, Arg eps) {
  return elementwise<RmsStep>(w, x, v, keep, rate, eps);
}

}  // namespace tapegrad
