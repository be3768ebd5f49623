#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// Gives the newest node of the tape its value.
void evaluate(Recording& tape, Node& node);

}  // namespace tapegrad
