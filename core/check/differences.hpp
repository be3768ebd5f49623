// Judges one claimed slope by central differences.
#pragma once

#include <tapegrad/core/support/function_ref.hpp>

namespace tapegrad::detail {

struct Claim {
  double x, value, slope;  // f(x) and the f'(x) to be judged
  double noise;            // the rounding error of one value of f
  double negligible;       // slopes below this are compared as if they were this large
  double tolerance;
};

struct Verdict {
  enum Kind { agrees, differs, kink, rounding } kind;
  double slope = 0, error = 0;  // by differences, and its relative distance from the claim
};

// |a - b| over the largest of |a|, |b| and `negligible`. Infinite if either is NaN.
double relative_error(double a, double b, double negligible);

// f gives NaN outside its domain.
Verdict judge(FunctionRef<double(double)> f, const Claim& claim);

}  // namespace tapegrad::detail
