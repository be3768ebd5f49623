// The tape is the list of nodes, in the order in which they were computed. So inputs always come
// before their users, and walking the list backwards visits every use of a value before the value
// itself. That is all the structure that differentiation needs.
#pragma once

#include <tapegrad/core/op.hpp>

namespace tapegrad {

// While a Tape lives, this thread's ops are recorded on it, in its precision. When it ends, all its
// nodes go at once. Tapes nest, and current_tape() gives the Recording, or contents, of the newest.
class Tape {
 public:
  explicit Tape(Dtype dtype = f64) : recording_(Recording::open(dtype, false)) {}
  // For tg::compile: nodes get shapes but no values, which a faster plan computes later.
  struct ShapesOnly {};
  Tape(Dtype dtype, ShapesOnly) : recording_(Recording::open(dtype, true)) {}
  Tape(const Tape&) = delete;
  ~Tape() { recording_.close(); }

  Dtype dtype() const { return recording_.dtype; }
  std::size_t size() const { return recording_.nodes.size(); }

 private:
  Recording& recording_;
};

// Adds one node to the tape and computes its value. Every op ends here; see tape.cpp. An
// elementwise op need not give the shape of its result, which follows from those of the inputs.
Var record(const Op& op, std::span<const Arg> inputs, const Shape& shape,
           const Settings& settings = no_settings);
inline Var record(const Op& op, std::initializer_list<Arg> inputs, const Shape& shape,
                  const Settings& settings = no_settings) {
  return record(op, std::span(inputs), shape, settings);
}

// Records op.forward, and then the op itself; see `composed` below.
Var record_composed(const Op& op, std::span<const Arg> inputs, const Settings& settings);

// The three functions below each make an Op of a struct F, once, and record it. They are called as
// elementwise<F>(x), or as elementwise(F{...}, x) if F has fields.

// F has a `value` for one position of its inputs, and a `vjp`, as in op.hpp. For single numbers,
// `short_or` makes the very node that `record` would, only faster.
template <class F, class... Inputs>
struct Elementwise {
  static const Op op;
  static Handle apply(F f, LeanArgFor<Inputs>... inputs);
};
template <class F, class... Inputs>
constinit const Op Elementwise<F, Inputs...>::op{
    F::name,
    Kind::elementwise,
    rule_of<F, sizeof...(Inputs)>,
    elementwise_kernels<F, sizeof...(Inputs)>(),
    nullptr,
    number_rule<F, sizeof...(Inputs)>(),
    nullptr,
    HasSlopeKernels<F, sizeof...(Inputs)> ? slope_ops<F, sizeof...(Inputs)> : nullptr};
template <class F, class... Inputs>
Handle Elementwise<F, Inputs...>::apply(F f, LeanArgFor<Inputs>... inputs) {
  const auto in_full = [](F given, auto... each) {
    return record(op, {Arg(each.handle(), each.site())...}, Node::scalar_shape, given);
  };
  return short_or(op, in_full, f, inputs...);
}
template <class F>
TAPEGRAD_INLINE Var elementwise(F f, Arg x, const auto&... more) {
  using E = Elementwise<F, Arg, decltype(Arg(more))...>;
  return short_or(E::op, E::apply, f, x, Arg(more, x.site)...);
}

// F has a `forward` made of other ops, and a `vjp` that replaces theirs. The node's first input is
// the result of `forward`, which lends it its value and gets no gradient.
template <class F>
Var composed(F f, Arg x, const auto&... more) {
  constexpr std::size_t count = 1 + sizeof...(more);
  constexpr auto forward = [](std::span<const Arg> in, const Settings& settings) -> Var {
    return call_with_each<count>([&](auto... each) { return settings.as<F>().forward(each...); },
                                 [&](std::size_t k) { return in[k]; });
  };
  static constexpr Op op{F::name, Kind::opaque, rule_of<F, count, 1>, pass_through, forward};
  const Arg inputs[] = {x, Arg(more, x.site)...};
  return record_composed(op, inputs, f);
}

// F has a `shape` for its result, a `kernel` on plain arrays, and a `vjp`.
template <class F>
Var opaque(F f, Arg x, const auto&... more) {
  constexpr std::size_t count = 1 + sizeof...(more);
  static constexpr Op op{F::name, Kind::opaque, rule_of<F, count>, opaque_kernels<F, count>()};
  return record(op, {x, Arg(more, x.site)...}, f.shape(x.shape(), Arg(more).shape()...), f);
}

template <class F>
TAPEGRAD_INLINE Var elementwise(Arg x, const auto&... more) {
  return elementwise(F(), x, more...);
}
template <class F>
Var composed(Arg x, const auto&... more) {
  return composed(F(), x, more...);
}
template <class F>
Var opaque(Arg x, const auto&... more) {
  return opaque(F(), x, more...);
}

// While it lives, errors name the line that gave x, and not one inside the function that has it.
class Caller {
 public:
  explicit Caller(const Arg& x) : tape_(current_tape()), previous_(tape_.caller) {
    if (previous_.line() == 0) tape_.caller = x.site;
  }
  Caller(const Caller&) = delete;
  ~Caller() { tape_.caller = previous_; }

 private:
  Recording& tape_;
  Site previous_;
};

// The line to name in an error about x.
inline Site site_of(const Arg& x) {
  const Recording* tape = detail::innermost;
  return tape && tape->caller.line() != 0 ? tape->caller : x.site;
}

}  // namespace tapegrad
