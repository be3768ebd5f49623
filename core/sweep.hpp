// grad(y, x) is the gradient of a single number y with respect to x, in the shape of x. It is a
// Var, so it can be differentiated again. If y does not depend on x, it is zeros.
#pragma once

#include <tapegrad/core/parameter.hpp>

namespace tapegrad {

// One sweep back along the tape; see sweep.cpp. Sets gradients[i] to the gradient of sum(seed * y)
// with respect to wrt[i]. If only their values are wanted, it takes shortcuts and frees memory.
void sweep(Arg y, Arg seed, std::span<const Var> wrt, std::span<Var> gradients,
           bool values_only = false);
// The same for a single number y, with the seed 1.
void grad(Arg y, std::span<const Var> wrt, std::span<Var> gradients);

// What to differentiate with respect to: a Var, or a Parameter.
class Wrt {
 public:
  Wrt(Var x) : var_(x) {}
  Wrt(const Parameter& x) : parameter_(&x) {}
  // Each use of these makes a new leaf, so no result depends on them. Call tg::variable first.
  Wrt(const Tensor&) = delete;
  Wrt(double) = delete;

  // A parameter may have changed since y was computed from it.
  Var seen_by(Var y) const { return parameter_ ? parameter_->read_before(y) : var_; }

 private:
  Var var_;
  const Parameter* parameter_ = nullptr;
};

inline Var grad(Arg y, Wrt x) {
  Var node = x.seen_by(y), gradient;
  grad(y, {&node, 1}, {&gradient, 1});
  return gradient;
}

// Several gradients from one sweep:  auto [da, db] = grad(y, {a, b});
template <std::size_t N>
std::array<Var, N> grad(Arg y, const Wrt (&wrt)[N]) {
  std::array<Var, N> nodes, gradients;
  for (std::size_t i = 0; i < N; ++i) nodes[i] = wrt[i].seen_by(y);
  grad(y, nodes, gradients);
  return gradients;
}

template <class VarOrParameter>
std::vector<Var> grad(Arg y, const std::vector<VarOrParameter>& wrt) {
  std::vector<Var> nodes(wrt.size()), gradients(wrt.size());
  for (std::size_t i = 0; i < wrt.size(); ++i) nodes[i] = Wrt(wrt[i]).seen_by(y);
  grad(y, nodes, gradients);
  return gradients;
}

}  // namespace tapegrad
