// An op's rule on plain numbers, for a sweep that records nothing.
#pragma once

#include <tapegrad/core/kernels/elementwise.hpp>
#include <tapegrad/core/recording/node.hpp>

namespace tapegrad {

// Adds to the adjoints of the node's inputs, which are indexed as the nodes are. One that nothing
// has reached is -0, which no sum of parts can be.
using NumberRule = void (*)(Node& node, double g, Node* nodes, double* adjoints);

inline namespace HWY_NAMESPACE {

template <class F, std::size_t... I>
[[gnu::flatten]] inline void run_number_rule(Node& node, double g, Node* nodes, double* adjoints) {
  using One = Pack<double, 1>;
  constexpr bool is_small = sizeof...(I) <= 2 && std::is_empty_v<F>;
  const auto number = [](Node& each) {
    return One(each.is_small() ? each.number : *each.detail->value.as<double>());
  };
  const Index input[] = {(is_small ? node.operands[I % 2] : node.detail->inputs[I])...};
  F f = (is_small ? no_settings : node.settings()).template as<F>();
  const One y = is_small ? One(node.number) : number(node), x[] = {number(nodes[input[I]])...};
  const auto pass_on = [&](int k) {
    double part = 0;
    if constexpr (sizeof...(I) == 1) {
      part = One(f.vjp(One(g), y, x[0])).first();
    } else {
      part = One(f.vjp(k, One(g), y, x[I]...)).first();
    }
    if constexpr (requires { F::zero_is_no_gradient; }) {
      if (part == 0) return;
    }
    adjoints[input[k]] = (adjoints[input[k]] + 0.0) + part;
  };
  (pass_on(I), ...);
}

// Null if F's rule takes only Vars.
template <class F, std::size_t Inputs>
constexpr NumberRule number_rule() {
  return []<std::size_t... I>(std::index_sequence<I...>) -> NumberRule {
    if constexpr (HasRuleOnNumbers<F, Inputs>) return run_number_rule<F, I...>;
    return nullptr;
  }(std::make_index_sequence<Inputs>{});
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
