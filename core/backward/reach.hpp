// Which nodes a sweep has to look at.
#pragma once

#include <unordered_map>

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// The stretch of tape from the earliest variable to the result y.
struct Bounds {
  // It refuses a variable that is empty, repeated, or on another tape.
  Bounds(const Arg& y, std::span<const Var> wrt);

  Index first, latest_variable = 0, last;
};

struct Reach : Bounds {
  Reach(const Arg& y, std::span<const Var> wrt);

  // Calls visit(node) for every node that y may depend on, the earliest first.
  TAPEGRAD_INLINE void for_each(auto visit) const {
    for (std::size_t i = few.size(); i-- > 0;) visit(std::size_t{few[i]});
    if (!few.empty()) return;
    for (std::size_t node = first, end = last; node <= end; ++node) visit(node);
  }

  // If y depends on only a few of a long stretch: those and the first, the latest first. So many
  // sweeps on one tape cost no more than they reach.
  std::vector<Index> few;
};

// Whether the node only rearranges one tensor.
inline bool is_rearrangement(const Node& node) {
  return (node.op->kind == Kind::layout || node.op->kind == Kind::transpose) && !node.is_small() &&
         node.inputs().size() == 1;
}
// For each such node that repeats an earlier one, the earliest. A variable is like no other node.
std::unordered_map<Index, Index> find_repeats(const Reach& reach, std::span<const Var> wrt);

}  // namespace tapegrad
