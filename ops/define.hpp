// Gives a built-in op's struct its function: on Vars, and on the numbers inside a `value` or `vjp`.
#pragma once

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad::on_numbers {
template <class... V>
concept AnyNumber = (std::derived_from<V, Number> || ...);
}

#define TAPEGRAD_ON_NUMBERS(F, function)             \
  namespace on_numbers {                             \
  template <class... V>                              \
    requires AnyNumber<V...>                         \
  auto function(V... x) {                            \
    return F::value(std::common_type_t<V...>(x)...); \
  }                                                  \
  }

#define TAPEGRAD_UNARY_OP(F, function)                              \
  TAPEGRAD_BUILT_IN(F, Arg);                                        \
  TAPEGRAD_INLINE Var function(Arg x) { return elementwise<F>(x); } \
  TAPEGRAD_ON_NUMBERS(F, function)

#define TAPEGRAD_BINARY_OP(F, function)                                       \
  TAPEGRAD_BUILT_IN(F, Arg, Arg);                                             \
  TAPEGRAD_INLINE Var function(Arg a, Arg b) { return elementwise<F>(a, b); } \
  TAPEGRAD_ON_NUMBERS(F, function)

// The same for a formula of other ops, which has no node of its own.
#define TAPEGRAD_UNARY_FORMULA(F, function) \
  inline Var function(Arg x) {              \
    const Caller caller(x);                 \
    return F::value(Var(x));                \
  }                                         \
  TAPEGRAD_ON_NUMBERS(F, function)

namespace tapegrad {

// The base of ops whose slope is zero wherever they have one.
struct Flat {
  static constexpr bool zero_is_no_gradient = true;
  static auto vjp(auto g, auto /*y*/, auto /*x*/) { return decltype(g)(); }
  static auto vjp(int /*k*/, auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return decltype(g)(); }
};

}  // namespace tapegrad
