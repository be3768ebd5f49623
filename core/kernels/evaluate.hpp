#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// Computes the value of a node that is about to join the tape.
void evaluate(Recording& tape, Node& node);

}  // namespace tapegrad
