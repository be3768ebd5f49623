#pragma once

#include <tapegrad/core/support/function_ref.hpp>

namespace tapegrad {

// A function's value and slope, this far along a line.
struct LinePoint {
  double step, value, slope;
};

// Looks for a step that meets the strong Wolfe conditions,
//
//   value <= start.value + 1e-4 step start.slope     and     |slope| <= 0.9 |start.slope|.
//
// A NaN or an infinity counts as a step too far. Failing that it returns the lowest point that
// meets the first condition, which may be `start`, at step 0.
LinePoint strong_wolfe(FunctionRef<LinePoint(double step)> evaluate, LinePoint start, double step);

}  // namespace tapegrad
