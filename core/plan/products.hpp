// A product and the sum or the sign beside it, as one step of a plan. They are rounded as they are
// apart.
#pragma once

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad {

struct PlanOnly {
  static constexpr bool is_cheap = true;
  static auto vjp(int /*k*/, auto g, auto... /*y, inputs*/) { return decltype(g)(); }
};
struct PlusProduct : PlanOnly {
  static constexpr auto name = "plus_product";
  static auto value(auto c, auto a, auto b) { return c + a * b; }
};
struct MinusProduct : PlanOnly {
  static constexpr auto name = "minus_product";
  static auto value(auto c, auto a, auto b) { return c - a * b; }
};
struct NegatedProduct : PlanOnly {
  static constexpr auto name = "negated_product";
  static auto value(auto a, auto b) { return -(a * b); }
};
TAPEGRAD_BUILT_IN(PlusProduct, Arg, Arg, Arg);
TAPEGRAD_BUILT_IN(MinusProduct, Arg, Arg, Arg);
TAPEGRAD_BUILT_IN(NegatedProduct, Arg, Arg);
inline constexpr const Op &plus_product_op = Elementwise<PlusProduct, Arg, Arg, Arg>::op,
                          &minus_product_op = Elementwise<MinusProduct, Arg, Arg, Arg>::op,
                          &negated_product_op = Elementwise<NegatedProduct, Arg, Arg>::op;

}  // namespace tapegrad
