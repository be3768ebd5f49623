// Checks each node by itself, at the values that it had. That names the op at fault, and finds what
// the whole function hides: behind a kink, a dropped unit, a gradient of exactly 1, or rounding.
#pragma once

#include <tapegrad/core/check/probe.hpp>

namespace tapegrad::detail {

// One node as a function of those of its inputs that vary, and last of a gain on its result. The
// gain is the gradient that its rule is given, so the rule is differentiated by that too.
struct Alone {
  Alone(Var node, const Probe& whole);
  Var operator()(const std::vector<Var>& varying) const;
  std::vector<Tensor> point() const;

  const Op& op;
  Shape shape;
  Settings settings;
  std::vector<Tensor> inputs;
  std::vector<std::size_t> positions;  // of those that vary
};

// If the whole is sound, only the first few nodes of each op in the forward pass are tried.
std::optional<CheckReport::Culprit> find_culprit(const Probe& whole, bool is_sound,
                                                 CheckOptions options);

// Compares the node's value and gradient in float32, compiled and on vectors with the plain ones.
std::optional<CheckReport::Culprit> compare_modes(const Alone& node);

}  // namespace tapegrad::detail
