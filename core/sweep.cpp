// Reverse-mode differentiation. The adjoint of a node is the gradient of the result y with respect
// to that node. The adjoint of y itself is 1, and is called the seed. Walk the tape backwards, and
// have each node's rule pass its adjoint on to its inputs. Where a value was used twice, the two
// parts add up. For y = x * sin(x), read this from the bottom:
//
//   0: x                adjoint: 1 * sin(x)  +  (1 * x) * cos(x)
//   1: sin(x)           adjoint: 1 * x
//   2: x * sin(x)       adjoint: 1
#include <tapegrad/core/backward/adjoints.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad {

// Adjoints is a table from nodes to their adjoints so far. At first it has only y, with the seed.
//
//   backwards()    gives the nodes that have an adjoint, last first. When one's turn comes, all its
//                  users have had theirs, so its adjoint is complete.
//   needed inputs  are those that depend on `wrt`. No other gradient is worth computing.
//   add()          adds a part to an input's adjoint. If the input was broadcast, the part is first
//                  summed over the copies. A branch that was not taken adds nothing: the gradient
//                  of where(x > 0, log(x), 0) at 0 is 0, though log's own rule gives 0 / 0.
TAPEGRAD_FLATTEN void sweep(Arg y, Arg seed, std::span<const Var> wrt, std::span<Var> gradients,
                            bool values_only) {
  // tg::compile may remember this very sweep from its last call.
  if (Prompter* known = current_tape().prompter) {
    const auto afresh = [&] { sweep(y, seed, wrt, gradients, values_only); };
    return known->derive(values_only, y, seed, wrt, gradients, afresh);
  }

  Adjoints adjoints(y, seed, wrt, values_only);
  for (const Var node : adjoints.backwards()) {
    const auto rule = adjoints.rule_of(node);  // node.op().vjp, or the same in one kernel
    const Var g = adjoints.of(node);
    adjoints.for_each_needed_input(
        node, [&](Input input) { adjoints.add(input, rule(input.k, g, node)); });
  }
  for (std::size_t i = 0; i < wrt.size(); ++i) gradients[i] = adjoints.or_zeros(wrt[i]);
}

void grad(Arg y, std::span<const Var> wrt, std::span<Var> gradients) {
  const Var one = seed_of_one(y);
  if (one.size() != 1) {
    fail_at(y.site, "grad: the result has shape {}, not one number; sum it, or use vjp or jacobian",
            y.shape());
  }
  sweep(y, one, wrt, gradients);
}

}  // namespace tapegrad
