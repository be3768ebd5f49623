// Reductions over one run of adjacent axes.
#pragma once

#include <cmath>

#include <tapegrad/core/kernels/levels.hpp>

namespace tapegrad {

// A reduction is a way to combine two values, and the value that changes nothing.
struct Summing {
  static constexpr double neutral = 0;
  static auto combine(auto a, auto b) { return a + b; }
};
struct Multiplying {
  static constexpr double neutral = 1;
  static auto combine(auto a, auto b) { return a * b; }
};
struct Largest {
  static constexpr double neutral = -HUGE_VAL;
  static auto combine(auto a, auto b) { return max(a, b); }
};
struct Smallest {
  static constexpr double neutral = HUGE_VAL;
  static auto combine(auto a, auto b) { return min(a, b); }
};
TAPEGRAD_KERNEL(prepare_sum)
TAPEGRAD_KERNEL(prepare_prod)
TAPEGRAD_KERNEL(prepare_max)
TAPEGRAD_KERNEL(prepare_min)

template <class R>
constexpr Kernels reduction_kernels(Prepare* prepare) {
  return {.prepare = prepare,
          .is_view = same_layout,
          .algebra = std::is_same_v<R, Summing> ? Algebra::sum : Algebra::none,
          .code = [](std::span<const Code> x, const Settings&) { return R::combine(x[0], x[1]); },
          .neutral = R::neutral};
}

// A Scale times the sum of these, over two inputs of one shape.
auto squared_difference(auto a, auto b) { return (a - b) * (a - b); }
TAPEGRAD_KERNEL(prepare_squared_error)
inline constexpr Kernels squared_error_kernels{
    .prepare = prepare_squared_error,
    .algebra = Algebra::sum,
    .code = [](std::span<const Code> x, const Settings& settings) {
      return x[0] + settings.as<Scale>().factor * squared_difference(x[1], x[2]);
    }};

}  // namespace tapegrad
