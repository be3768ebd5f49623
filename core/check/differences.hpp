// Judges one claimed slope by central differences.
#pragma once

#include <tapegrad/core/support/function_ref.hpp>

namespace tapegrad::detail {

struct Claim {
  double value, slope;  // f(0) and the f'(0) to be judged
  double noise;         // the rounding error of one value of f
  double unit;          // the two slopes may differ by `tolerance` times this
  double tolerance;
  double shortest_step;  // the longest is 2^-9
  bool is_final;         // or else a verdict of `differs` will be looked into, and may be hasty
};

struct Verdict {
  enum Kind { agrees, differs, kink, rounding } kind;
  double slope = 0;  // by differences
  double doubt = 0;  // for `rounding`: how large a fault could hide
};

// |a - b| over the largest of |a|, |b| and `negligible`. Infinite if either is NaN.
double relative_error(double a, double b, double negligible);

// f gives NaN outside its domain.
Verdict judge(FunctionRef<double(double)> f, const Claim& claim);

}  // namespace tapegrad::detail
