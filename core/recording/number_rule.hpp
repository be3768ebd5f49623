// An op's rule on plain numbers, for a sweep that records nothing.
#pragma once

#include <tapegrad/core/kernels/elementwise.hpp>
#include <tapegrad/core/recording/number_adjoints.hpp>

namespace tapegrad {

// Passes the adjoint g of a node on to its inputs. Most nodes use the one just before them, whose
// turn is next, and a trip through memory takes longer than a rule. So that one's adjoint is given
// and returned, in a register.
struct NextAdjoint {
  std::size_t node;
  double value;
};
using NumberRule = double (*)(Node& node, double g, Node* nodes, NumberAdjoints::Sums sums,
                              NextAdjoint next);

inline namespace HWY_NAMESPACE {

template <class F, std::size_t... I>
[[gnu::flatten]] inline double run_number_rule(Node& node, double g, Node* nodes,
                                               NumberAdjoints::Sums sums, NextAdjoint next) {
  using One = SingleFor<F, double>;
  constexpr bool is_small = sizeof...(I) <= 2 && std::is_empty_v<F>;
  const auto number = [](Node& each) { return One(each.f64_or_zero()); };
  const Index input[] = {(is_small ? node.operands[I % 2] : node.detail->inputs[I])...};
  F f = (is_small ? no_settings : node.settings()).template as<F>();
  const One y = is_small ? One(node.number) : number(node), x[] = {number(nodes[input[I]])...};
  const auto part = [&](int k, double of) {
    if constexpr (sizeof...(I) == 1) {
      return plain(One(f.vjp(One(of), y, x[0])));
    } else {
      return plain(One(f.vjp(k, One(of), y, x[I]...)));
    }
  };
  const auto add = [&](Index to, double more) {
    if (to != next.node) return sums.add(to, more);
    next.value = NumberAdjoints::plus(next.value, more);
  };
  const auto pass_on = [&](int k) {
    if constexpr (requires { F::zero_is_no_gradient; }) {
      if (const double slope = part(k, 1); slope != 0) add(input[k], g * slope);
    } else {
      add(input[k], part(k, g));
    }
  };
  (pass_on(I), ...);
  return next.value;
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
