// A rule such as g * (1 - square(y)) records three nodes, and each is a pass through memory. Where
// nothing will differentiate the gradient again, one node runs the whole rule on vectors instead.
#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// Takes the place of y.op().vjp, for an op that has `slopes`.
Var fused_rule(std::size_t k, Var g, Var y);

}  // namespace tapegrad
