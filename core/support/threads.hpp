#pragma once

#include <cstddef>

#include <tapegrad/core/support/function_ref.hpp>

namespace tapegrad {

// How many threads the library may use; 0, the default, means usable_cores(). Results never depend
// on it, because work is split by shape alone.
void set_num_threads(std::size_t count);
std::size_t get_num_threads();

// Runs task(0) ... task(count - 1) on the caller and any idle workers, and rethrows the exception
// of the first task that fails. Inside another parallel_for, the caller runs them all.
// A task's seat is below the count, and no two threads have the same one.
using SeatedTask = FunctionRef<void(std::size_t task, std::size_t seat)>;
void parallel_for_seats(std::size_t count, SeatedTask task);
inline void parallel_for(std::size_t count, FunctionRef<void(std::size_t)> task) {
  parallel_for_seats(count, [&](std::size_t i, std::size_t /*seat*/) { task(i); });
}

}  // namespace tapegrad
