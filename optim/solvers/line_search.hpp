#pragma once

#include <cmath>

#include <tapegrad/core/support/function_ref.hpp>

namespace tapegrad {

// A function's value and slope, this far along a line.
struct LinePoint {
  double step, value, slope;
};

// Whether two values are so near that rounding may have put them in the wrong order.
inline bool is_level(double a, double b) { return std::abs(a - b) <= 1e-12 * std::abs(b); }

// Looks for a step that meets the strong Wolfe conditions,
//
//   value <= start.value + 1e-4 step start.slope     and     |slope| <= 0.9 |start.slope|.
//
// Where the value is level with the start, the slope alone decides. A NaN or an infinity counts as
// a step too far. Failing that it returns the lowest point that meets the first condition, which
// may be `start`, at step 0.
LinePoint strong_wolfe(FunctionRef<LinePoint(double step)> evaluate, LinePoint start, double step);

}  // namespace tapegrad
