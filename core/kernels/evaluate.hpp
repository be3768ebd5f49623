#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// Gives a node that is about to join the tape its value.
Node evaluate(Recording& tape, Node node);

}  // namespace tapegrad
