// The few ops that the reverse sweep itself needs.
#pragma once

#include <tapegrad/core/tape.hpp>

// Has a built-in op instantiated once, inside the library, with the library's CPU flags.
#ifndef TAPEGRAD_COMPILE_OPS
#define TAPEGRAD_INSTANCE(F, ...) extern template struct Elementwise<F, __VA_ARGS__>
#elif TAPEGRAD_LEVEL == 0
#define TAPEGRAD_INSTANCE(F, ...) template struct Elementwise<F, __VA_ARGS__>
#else
#define TAPEGRAD_INSTANCE(F, ...)                                                         \
  extern template struct Elementwise<F, __VA_ARGS__>;                                     \
  template void prepare_higher<F, std::tuple_size_v<std::tuple<__VA_ARGS__>>, ThisLevel>( \
      int, Call&, Dtype)
#endif
#define TAPEGRAD_BUILT_IN(F, ...)                 \
  template <>                                     \
  inline constexpr bool is_compiled_in<F> = true; \
  TAPEGRAD_INSTANCE(F, __VA_ARGS__)

namespace tapegrad {

extern const Op broadcast_op, sum_op, reshape_op, stop_gradient_op;

// a + b. Each input gets the whole gradient.
struct Add {
  static constexpr auto name = "add";
  static constexpr bool is_cheap = true, is_arithmetic = true;
  static constexpr auto algebra = Algebra::sum;
  static auto value(auto a, auto b) { return a + b; }
  static auto vjp(int /*k*/, auto g, auto... /*y, a, b*/) { return g; }
};
TAPEGRAD_BUILT_IN(Add, Arg, Arg);
TAPEGRAD_INLINE Var operator+(Arg a, Arg b) { return elementwise<Add>(a, b); }

// a where the condition holds, else b. The gradient goes to the branch that was taken.
struct Where {
  static constexpr auto name = "where";
  static constexpr bool is_cheap = true;
  static constexpr bool zero_is_no_gradient = true;
  static constexpr auto algebra = Algebra::choice;
  static auto value(auto condition, auto a, auto b) { return where(condition != 0, a, b); }
  template <class V>
  static V vjp(int k, V g, V /*y*/, V condition, V /*a*/, V /*b*/) {
    if (k == 0) return {};
    return k == 1 ? choose(condition, g, V(0.0)) : choose(condition, V(0.0), g);
  }
  static auto choose(auto condition, auto a, auto b) { return value(condition, a, b); }
  static Var choose(Var condition, Var a, Var b);
};
TAPEGRAD_BUILT_IN(Where, Arg, Arg, Arg);
inline Var where(Mask condition, Arg a, Arg b) {
  return elementwise<Where>({condition, a.site}, a, b);
}
inline Var Where::choose(Var condition, Var a, Var b) { return where(Mask(condition), a, b); }

// The same value in a new node, so that a gradient with respect to it ignores x's other uses. An op
// that has nothing to change returns this, and never x itself.
inline Var identity(Arg x) { return record(reshape_op, {x}, x.shape()); }

// The usual case of broadcasting: one input has the result's shape, and a kernel can repeat the
// others as they are. Returns that shape, or else null.
TAPEGRAD_INLINE const Shape* widest_shape(std::span<const Arg> inputs) {
  const Recording& tape = current_tape();
  const Shape* widest = &Node::scalar_shape;
  for (const Arg& x : inputs) {
    if (x.serial() != tape.serial) return nullptr;
    const Shape& shape = tape.nodes[x.index()].shape();
    if (shape.rank() == 0 || shape == *widest) continue;
    if (widest->rank() == 0)
      widest = &shape;
    else if (!shape.stretches_to(*widest) || !kernels_can_broadcast(shape, *widest))
      return nullptr;
  }
  return widest;
}
Shape broadcast_or_fail(const Op& op, const Shape& so_far, const Arg& x);

// Repeats x along new or size-1 axes, and the reverse: sums x down to a shape that broadcasts to
// its own. Each is the other's derivative.
Var broadcast_to(Arg x, const Shape& shape);
Var sum_to(Arg x, const Shape& shape);

// Like sum_to, for any reduction op. Each node that it records reduces one run of adjacent axes.
struct Stage {
  bool continues = false;  // the reduction that made its input
};
Var reduce_to(const Op& reduction, Arg x, const Shape& shape);

// The same elements in the same order. One size may be -1: whatever is left.
struct Sizes {
  template <std::integral... Size>
  Sizes(Size... each) : rank(sizeof...(Size)) {
    if (rank > Shape::max_rank)
      fail("reshape: a tensor has at most {} axes, not {}; merge some", Shape::max_rank, rank);
    [[maybe_unused]] std::int64_t* next = list.data();
    ((*next++ = static_cast<std::int64_t>(each)), ...);
  }
  Sizes(const Shape& shape) : rank(shape.rank()) {
    for (std::size_t i = 0; i < rank; ++i) list[i] = static_cast<std::int64_t>(shape[i]);
  }
  std::array<std::int64_t, Shape::max_rank> list{};
  std::size_t rank;
};
Var reshape(Arg x, const Sizes& sizes);

// The value of x, held constant under differentiation.
Var stop_gradient(Arg x);
// The same, as a parameter of this precision would hold it.
Var as_stored(Var x, Dtype dtype);

// The gradient of an input that the result does not depend on: zeros that can be told from others.
struct Unconnected {
  bool is_so = false;  // the settings of a broadcast
};
Var unconnected(const Shape& shape);
inline bool is_unconnected(Var g) {
  return !g.is_recorded() || (&g.op() == &broadcast_op && g.settings().as<Unconnected>().is_so);
}

}  // namespace tapegrad
