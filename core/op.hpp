// An op is a name, a way to compute its value, and one derivative rule. The rule is a
// vector-Jacobian product: given g, the gradient of the loss with respect to the op's result y, it
// returns the gradient with respect to an input. For y = sin(x) that is g * cos(x).
//
// Rules are written with ops, so they add nodes to the tape, and those can be differentiated in
// turn. There are three ways to make an Op from a struct; see docs/extending.md.
#pragma once

#include <tapegrad/core/kernels/elementwise.hpp>
#include <tapegrad/core/kernels/opaque.hpp>
#include <tapegrad/core/tape.hpp>

namespace tapegrad {

enum class Kind : std::uint8_t {
  leaf,         // no inputs
  elementwise,  // each result depends on the same position of the inputs, which broadcast
  reduction,    // combines elements along axes
  matmul,
  transpose,
  layout,  // moves or repeats elements: reshape, slice, concat, broadcast
  index,   // the same, at positions that an input gives
  opaque,
};

struct Op {
  const char* name;
  Kind kind;
  // The gradient for input number `wrt` of node y. Var{} means zero. The result may have the
  // broadcast shape; the sweep sums it down to the input's.
  Var (*vjp)(std::size_t wrt, Var g, Var y);
  Kernels kernels;
};

namespace detail {

// A struct's rule is vjp(g, y, x) for one input and vjp(wrt, g, y, a, b, ...) for several.
// `First` is the position of x or a among the node's inputs.
template <class F, std::size_t First, std::size_t... I>
Var call_rule(std::size_t wrt, Var g, Var y) {
  if (wrt + 1 <= First) return {};
  const Node& node = innermost->nodes[y.index()];
  const std::uint32_t* inputs = node.is_small() ? node.operands.data() : node.detail->inputs.data();
  const std::array<Var, sizeof...(I)> x{Var(y.serial(), inputs[First + I])...};
  if constexpr (sizeof...(I) == 1) {
    return F::vjp(g, y, x[0]);
  } else {
    return F::vjp(static_cast<int>(wrt - First), g, y, x[I]...);
  }
}

template <class F, std::size_t First, std::size_t... I>
constexpr auto rule_of(std::index_sequence<I...>) {
  return &call_rule<F, First, I...>;
}

// Works out the broadcast shape and records the node.
Var record_elementwise(const Op& op, std::span<Arg> inputs);
template <class... Args>
[[gnu::noinline]] Var record_elementwise(const Op& op, Arg first, Args... rest) {
  Arg inputs[] = {first, rest...};
  return record_elementwise(op, inputs);
}

}  // namespace detail

template <class F, class... Args>
struct Elementwise {
  static const Op op;
  static Var apply(Args... inputs);
};

template <class F, class... Args>
constinit const Op Elementwise<F, Args...>::op{
    F::name, Kind::elementwise, detail::rule_of<F, 0>(std::index_sequence_for<Args...>{}),
    elementwise_kernels<F, sizeof...(Args)>()};

template <class F, class... Args>
Var Elementwise<F, Args...>::apply(Args... inputs) {
  // The short way, for scalar code: all inputs are plain numbers on the current tape.
  if constexpr (sizeof...(Args) <= 2) {
    Recording* tape = detail::innermost;
    if (tape && ((inputs.serial() == tape->plain_serial) && ...) && !tape->nodes.is_full() &&
        (tape->nodes[inputs.index()].is_small() && ...)) {
      const std::array<std::uint32_t, 3> operands{inputs.index()..., Node::no_input};
      const double value = scalar_value<F>(tape->nodes[inputs.index()].number...);
      return tape->append({&op, {operands[0], operands[1]}, {value}});
    }
  }
  return detail::record_elementwise(op, inputs...);
}

// F has a `name`, a `value` that is a template on the number type, and a `vjp`.
template <class F, std::same_as<Arg>... Args>
Var elementwise(Args... inputs) {
  return Elementwise<F, Args...>::apply(inputs...);
}

// Plain Vars will do for one or two inputs; errors then name the line of this call.
template <class F>
Var elementwise(Arg x) {
  return Elementwise<F, Arg>::apply(x);
}
template <class F>
Var elementwise(Arg a, Arg b) {
  return Elementwise<F, Arg, Arg>::apply(a, b);
}

// F has a `name`, a `forward` made of other ops, and a `vjp` that replaces theirs. The node's first
// input is the result of `forward`, which lends it its value and gets no gradient.
template <class F, std::same_as<Arg>... Args>
Var composed(Args... inputs) {
  static constexpr Op op{F::name, Kind::opaque,
                         detail::rule_of<F, 1>(std::index_sequence_for<Args...>{}), pass_through};
  const Site site = std::array{inputs...}[0].site;
  const Arg result(Var(F::forward(inputs...)), site);
  return record(op, {result, inputs...}, result.shape());
}

// F has a `name`, a `shape` rule, a `kernel` on plain arrays, and a `vjp`.
template <class F, std::same_as<Arg>... Args>
Var opaque(Args... inputs) {
  static constexpr Op op{F::name, Kind::opaque,
                         detail::rule_of<F, 0>(std::index_sequence_for<Args...>{}),
                         opaque_kernels<F, sizeof...(Args)>()};
  return record(op, {inputs...}, F::shape(inputs.shape()...));
}

}  // namespace tapegrad

// Has a built-in op instantiated once, inside the library, with the library's CPU flags.
#ifdef TAPEGRAD_COMPILE_OPS
#define TAPEGRAD_BUILT_IN(...) template struct Elementwise<__VA_ARGS__>
#else
#define TAPEGRAD_BUILT_IN(...) extern template struct Elementwise<__VA_ARGS__>
#endif
