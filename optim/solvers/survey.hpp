// Whether a point is a minimum. A short gradient does not show that, nor does a search that fails:
// an unknown may be badly scaled, or far out on a plateau. So each is tried on its own scale.
#pragma once

#include <tapegrad/optim/solvers/solver.hpp>

namespace tapegrad::detail {

struct Point {
  Vector x, gradient;
  double loss;
};

struct Survey {
  double gain = 0;  // the most that one unknown could still gain, where that is more than rounding
  bool is_flat = false;  // along some unknown that the loss uses
  Vector scales;         // for each unknown, 1 / curvature
  Point lowest;          // of the points that were tried
};

// Many unknowns are tried in 32 runs of neighbours.
Survey survey_around(const Point& here, const Unknowns& unknowns,
                     FunctionRef<Point(Vector)> evaluate);

}  // namespace tapegrad::detail
