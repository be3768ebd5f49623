// The few ops that the reverse sweep itself needs.
#pragma once

#include <tapegrad/core/op.hpp>

namespace tapegrad {

// The leaves. A literal is a number written inside a derivative rule.
extern const Op number_op, literal_op, tensor_op, parameter_op;
extern const Op broadcast_op, sum_op, reshape_op, stop_gradient_op;

// a + b. Each input gets the whole gradient.
struct Add {
  static constexpr auto name = "add";
  static constexpr auto algebra = Algebra::sum;
  template <class V>
  static V value(V a, V b) {
    return a + b;
  }
  static Var vjp(int /*wrt*/, Var g, Var /*y*/, Var /*a*/, Var /*b*/) { return g; }
};
extern template struct Elementwise<Add, Arg, Arg>;
inline Var operator+(Arg a, Arg b) { return elementwise<Add>(a, b); }

// a where the condition holds, else b. The gradient goes to the branch that was taken.
struct Where {
  static constexpr auto name = "where";
  template <class V>
  static V value(V condition, V a, V b) {
    return where(condition != 0, a, b);
  }
  static Var vjp(int wrt, Var g, Var y, Var condition, Var a, Var b);
};
extern template struct Elementwise<Where, Arg, Arg, Arg>;
inline Var where(Mask condition, Arg a, Arg b) {
  return elementwise<Where>(Arg(condition, a.site), a, b);
}

// Repeats x along new or size-1 axes, and the reverse: sums x down to a shape that broadcasts to
// its own. Each is the other's derivative.
Var broadcast_to(Arg x, const Shape& shape);
Var sum_to(Arg x, const Shape& shape);

// Like sum_to, for any reduction op. Each node that it records reduces one run of adjacent axes;
// those after the first have attributes.step = 1.
Var reduce_to(const Op& reduction, Arg x, const Shape& shape);

// The same elements in the same order. One size may be -1: whatever is left.
struct Sizes {
  template <std::integral... Size>
    requires(sizeof...(Size) <= Shape::max_rank)
  Sizes(Size... each) : list{static_cast<std::int64_t>(each)...}, rank(sizeof...(Size)) {}
  Sizes(const Shape& shape) : rank(shape.rank()) {
    for (std::size_t i = 0; i < rank; ++i) list[i] = static_cast<std::int64_t>(shape[i]);
  }
  std::array<std::int64_t, Shape::max_rank> list{};
  std::size_t rank;
};
Var reshape(Arg x, const Sizes& sizes);

// The value of x, held constant under differentiation.
Var stop_gradient(Arg x);

}  // namespace tapegrad
