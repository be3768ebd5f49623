// An op is a name, a way to compute its value, and one derivative rule.
//
// Say that y = sin(x) is one step on the way to a loss L, and that g = dL/dy is known. By the chain
// rule, dL/dx = g * cos(x). The step from g to dL/dx is the op's rule. For arrays it is a vector
// times a Jacobian matrix, which gives it the name vjp. An op is written as a struct:
//
//   struct Sin {
//     static constexpr auto name = "sin";
//     template <class V> static V value(V x) { return sin(x); }
//     template <class V> static V vjp(V g, V y, V x) { return g * cos(x); }
//   };
//   Var sin(Arg x) { return elementwise<Sin>(x); }
//
// `value` runs on plain numbers, many at a time, so it chooses with where(condition, a, b) and not
// with `if`. The sweep runs `vjp` on Vars, so g * cos(x) adds two more nodes to the tape. Those
// have rules too, and that is all that second derivatives take.
//
// Both may use arithmetic, the functions of <cmath> and other elementwise ops, such as softplus.
// They run in float32 too, where exp overflows above 88.
//
// For a setting, add a field of plain data, drop `static`, and call elementwise(Sin{2.5}, x). A
// setting gets no gradient. With several inputs the rule is vjp(k, g, y, a, b, ...), and gives the
// gradient of input k.
#pragma once

#include <tapegrad/core/kernels/elementwise.hpp>
#include <tapegrad/core/kernels/opaque.hpp>
#include <tapegrad/core/recording/number_rule.hpp>
#include <tapegrad/core/var.hpp>

namespace tapegrad {

// What a node points to. Nothing in the engine has a list of ops: it sees only these fields.
struct Op {
  const char* name;
  Kind kind;  // elementwise, reduction, matmul, ...
  // The gradient of input k of node y, given y's own. Var{} means that there is none.
  Var (*vjp)(std::size_t k, Var g, Var y);
  Kernels kernels;  // the loops that compute the value
  // For an op that is made of other ops: records those. See `composed` in tape.hpp.
  Var (*forward)(std::span<const Arg> inputs, const Settings&) = nullptr;

  // The rule on plain numbers, for tg::gradient.
  NumberRule on_numbers = nullptr;
  // The gradient of a tensor from many parts of it at once, given each part and its own gradient.
  using Parts = std::span<const std::pair<Var, Var>>;
  Var (*join)(Parts parts, FunctionRef<bool(Var)> is_needed) = nullptr;
  // For each input, an op that is the whole rule in one kernel; see core/backward/fused.hpp.
  const Op* slopes = nullptr;
};

// True of the library's own structs. A compiled function takes their rules to be fixed.
template <class F>
inline constexpr bool has_fixed_rule = is_compiled_in<F> || requires { F::has_fixed_rule; };

// Fits the rule of a struct F to Op::vjp, by fetching its arguments from the node. They are Count
// of the node's inputs, from number First on. Any fields that F has are the node's settings.
template <class F, std::size_t Count, std::size_t First = 0>
TAPEGRAD_FLATTEN Var rule_of(std::size_t k, Var g, Var y) {
  if (First > 0 && k == 0) return {};
  if (RuleWatcher* watcher = has_fixed_rule<F> ? nullptr : current_tape().rule_watcher)
    return watcher->run(rule_of<F, Count, First>, k, g, y);
  F f = std::is_empty_v<F> ? no_settings.as<F>() : y.settings().as<F>();
  const auto rule = [&](auto... inputs) -> Var {
    if constexpr (Count == 1) {
      return f.vjp(g, y, inputs...);
    } else {
      return f.vjp(static_cast<int>(k - First), g, y, inputs...);
    }
  };
  return call_with_inputs<First, Count>(y, rule);
}

// The rule of an op whose result does not follow its inputs.
inline Var no_gradient(std::size_t /*k*/, Var /*g*/, Var /*y*/) { return {}; }
// That of a node which a sweep made for its value alone.
Var values_only_rule(std::size_t k, Var g, Var y);

template <class F, std::size_t Inputs>
inline constexpr Op slope_ops[] = {
    {"slope",
     Kind::elementwise,
     values_only_rule,
     {.prepare = prepare_elementwise<F, Inputs, 0>, .needs_one_shape = Inputs == 1}},
    {"slope", Kind::elementwise, values_only_rule, {prepare_elementwise<F, Inputs, 1>}}};

}  // namespace tapegrad
