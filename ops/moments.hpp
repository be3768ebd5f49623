// The steps that optimisers share, each one pass over memory.
#pragma once

#include <tapegrad/ops/power.hpp>

namespace tapegrad {

// keep * old + gain * sample. An average of zeros decays into subnormal numbers, which are slow
// on many processors, so those become 0.
struct Decay {
  static constexpr auto name = "decay";
  template <class V>
  static V value(V keep, V old, V gain, V sample) {
    const V next = fma(keep, old, gain * sample);
    return where(abs(next) < V::smallest_normal, 0, next);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var keep, Var old, Var gain, Var sample) {
    return g * std::array{old, keep, sample, gain}[static_cast<std::size_t>(wrt)];
  }
};
TAPEGRAD_BUILT_IN(Decay, Arg, Arg, Arg, Arg);
inline Var decay(Arg keep, Arg old, Arg gain, Arg sample) {
  return elementwise<Decay>(keep, old, gain, sample);
}

// x / (sqrt(mean_square) + eps).
struct OverRms {
  static constexpr auto name = "over_rms";
  template <class V>
  static V value(V x, V mean_square, V eps) {
    return x / (sqrt(mean_square) + eps);
  }
  static Var vjp(int wrt, Var g, Var y, Var /*x*/, Var mean_square, Var eps) {
    const Var root = sqrt(mean_square), for_x = g / (root + eps);
    return wrt == 0 ? for_x : wrt == 1 ? -for_x * y / (2 * root) : -for_x * y;
  }
};
TAPEGRAD_BUILT_IN(OverRms, Arg, Arg, Arg);
inline Var over_rms(Arg x, Arg mean_square, Arg eps) {
  return elementwise<OverRms>(x, mean_square, eps);
}

}  // namespace tapegrad
