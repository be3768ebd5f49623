// Single numbers are recorded in the caller's own code, if nobody is watching. The nodes are the
// very ones that `record` would make.
#pragma once

#include <tapegrad/core/recording/recording.hpp>

namespace tapegrad {

#ifdef __OPTIMIZE__
constexpr bool is_optimised = true;
#else
constexpr bool is_optimised = false;
#endif

// Cheap ops are computed in the caller's own code, unless its flags would change their results.
template <class F>
constexpr bool is_computed_inline =
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    __FINITE_MATH_ONLY__
    false;
#else
    Cheap<F>;
#endif

[[gnu::noinline]] inline Handle record_number_slowly(double value) {
  return current_tape().append_number(value);
}
TAPEGRAD_INLINE Handle record_number(double value) {
  if (!detail::cursor.can_go_short()) return record_number_slowly(value);
  return detail::cursor.push(*detail::cursor.op_of_number, no_index, no_index, value);
}

// For inputs that the cursor has passed.
template <class F>
TAPEGRAD_INLINE Handle record_short(const auto& op, const auto&... inputs) {
  Cursor& cursor = detail::cursor;
  const Index at[] = {inputs.index()..., no_index};
  double value = 0;
  if constexpr (is_computed_inline<F>) {
    value = scalar_value(F(), cursor.number_of(inputs)...);
  } else if (!detail::innermost->shapes_only) {
    const double numbers[] = {cursor.number_of(inputs)..., 0};
    value = op.kernels.number(numbers[0], numbers[1]);
  }
  return cursor.push(op, at[0], at[1], value);
}

// Records the op of F by the short way if its inputs allow, and else by calling `otherwise`. They
// are Args at the first try, and then LeanArgs, whose numbers are looked up on the tape.
template <class F>
TAPEGRAD_INLINE Handle short_or(const Op& op, auto otherwise, F f, const auto&... inputs) {
  constexpr bool is_first_try = (!std::is_same_v<decltype(inputs), const LeanArg&> && ...);
  if constexpr (std::is_empty_v<F> && sizeof...(inputs) <= 2 && (is_optimised || !is_first_try)) {
    if (detail::cursor.can_go_short(inputs...)) return record_short<F>(op, inputs...);
  }
  return otherwise(f, LeanArg(inputs)...);
}

}  // namespace tapegrad
