#pragma once

#include <string>

#include <benchmark/benchmark.h>

// Registers NAME/compiled, NAME/eager, NAME/fit and NAME/plan for a network that is described as
// "NAME SIZES ACTIVATION LOSS OPTIMIZER DTYPE BATCH BATCHES"; see workloads.txt. SIZES are the
// layers of an MLP, or KIND:WIDTH,LENGTH for one of networks.hpp.
void register_workload(const std::string& description);

// Reports the time of one of the `steps` steps that each iteration takes.
inline void count_steps(benchmark::State& state, double steps) {
  state.counters["step"] = {
      steps, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}
