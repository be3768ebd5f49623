// A portable build compiles the kernels once for each CPU level, with TAPEGRAD_LEVEL set, and the
// program takes the best that its processor has. Any other build has level 0 alone.
#pragma once

#include <tapegrad/core/kernels/call.hpp>

#ifndef TAPEGRAD_LEVEL
#define TAPEGRAD_LEVEL 0
#endif

// Declares name(call, dtype), which chooses a kernel. Define it as name(ThisLevel, call, dtype).
#define TAPEGRAD_KERNEL(name)                                       \
  void name(CpuLevel<0>, Call&, Dtype);                             \
  void name(CpuLevel<1>, Call&, Dtype);                             \
  void name(CpuLevel<2>, Call&, Dtype);                             \
  inline void name(Call& call, Dtype dtype) {                       \
    at_chosen_level([&](auto level) { name(level, call, dtype); }); \
  }

namespace tapegrad {

template <int Number>
struct CpuLevel {};
using ThisLevel = CpuLevel<TAPEGRAD_LEVEL>;

template <class Action>
void at_chosen_level(Action action) {
  if constexpr (has_levels) {
    if (detail::chosen_level == 2) return action(CpuLevel<2>{});
    if (detail::chosen_level == 1) return action(CpuLevel<1>{});
  }
  action(CpuLevel<0>{});
}

}  // namespace tapegrad
