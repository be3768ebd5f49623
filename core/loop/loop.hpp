// A loop is one node. Its value holds all its results side by side, and each is read through a
// node of its own. Its rule is another loop, the other way round, over the gradient of its body.
#pragma once

#include <tapegrad/core/loop/body.hpp>

namespace tapegrad::loop {

extern const Op loop_op;

// The node's settings. Its inputs are the first states, the sequences and the fixed values.
struct Loop {
  const Body* body;
  std::uint32_t steps;
  bool is_reversed = false;
  bool keeps_history = false;  // the states that each step began with, which the rule needs
  std::uint16_t padding = 0;   // see Settings

  struct Result {
    Shape shape, of_step;
    std::size_t offset;  // in elements, with room for the padding of either precision
  };
  // Lists the last states, the stacked items, the sums and any history. Returns their total size.
  std::size_t lay_out(std::vector<Result>& results) const;

  // Records the loop, and gives its results in that order.
  Vars run(const ByKind<Var>& inputs) const;
};

}  // namespace tapegrad::loop
