#pragma once

#include <tapegrad/core/kernels/levels.hpp>

namespace tapegrad {

// Numbers in [0, 1), each a hash of its position and the inputs: a key, and the low and high digits
// of a count. All digits are in base 2^24.
TAPEGRAD_KERNEL(prepare_uniform)

}  // namespace tapegrad
