#pragma once

#include <tapegrad/core/kernels/call.hpp>

namespace tapegrad::loop {

// The kernel of a loop runs a plan of its body, once for each step.
void prepare_loop(Call& call, Dtype dtype);

}  // namespace tapegrad::loop
