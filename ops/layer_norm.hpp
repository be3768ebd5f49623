#pragma once

#include <tapegrad/ops/power.hpp>
#include <tapegrad/ops/reduce.hpp>

namespace tapegrad {

// Gives each row mean 0 and variance 1 along the last axis; then scales and shifts it.
inline Var layer_norm(Arg x, double eps = 1e-5) {
  const Caller caller(x);
  const Var centred = x - mean(x, -1, true);
  if (x.size() == 0) return centred;
  const Var scale = safe_scale(max(centred, -1, true) + std::sqrt(eps)), scaled = centred * scale;
  return scaled * (1 / sqrt(mean(square(scaled), -1, true) + eps * scale * scale));
}

inline Var layer_norm(Arg x, Arg weight, Arg bias, double eps = 1e-5) {
  const Caller caller(x);
  return fma(layer_norm(x, eps), weight, bias);
}

}  // namespace tapegrad
