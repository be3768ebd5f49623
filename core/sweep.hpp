#pragma once

#include <tapegrad/core/parameter.hpp>

namespace tapegrad {

// One reverse sweep. Sets gradients[i] to the derivative of sum(seed * y) with respect to wrt[i].
void sweep(Arg y, Arg seed, std::span<const Var> wrt, std::span<Var> gradients);

// The gradient of a single number y. It is a Var, so it can be differentiated again. An input that
// y does not depend on gets zeros.
void grad(Arg y, std::span<const Var> wrt, std::span<Var> gradients);

template <std::size_t N>
std::array<Var, N> grad(Arg y, const Var (&wrt)[N]) {
  std::array<Var, N> gradients;
  grad(y, wrt, gradients);
  return gradients;
}

inline Var grad(Arg y, Var wrt) {
  Var gradient;
  grad(y, {&wrt, 1}, {&gradient, 1});
  return gradient;
}

inline std::vector<Var> grad(Arg y, const std::vector<Var>& wrt) {
  std::vector<Var> gradients(wrt.size());
  grad(y, wrt, gradients);
  return gradients;
}

// With respect to parameters, at the values from which y was computed.
inline Var grad(Arg y, const Parameter& wrt) { return grad(y, wrt.read_before(y)); }
std::vector<Var> grad(Arg y, const std::vector<Parameter>& wrt);

}  // namespace tapegrad
