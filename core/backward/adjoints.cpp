#include <algorithm>

#include <tapegrad/core/backward/adjoints.hpp>

namespace tapegrad {

// Only the nodes that depend on `wrt` need an adjoint.
Adjoints::Adjoints(const Arg& y, const Arg& seed, std::span<const Var> wrt)
    : last_(tape_.index_of(y)) {
  const auto refuse = [&](const char* fault) {
    fail_at(y.site, "grad: {}. Make each with a call of its own to tg::variable, before using it",
            fault);
  };
  for (const Var x : wrt) {
    if (!x.is_recorded()) refuse("one of the variables is still an empty Var{}");
    first_ = std::min(first_, tape_.index_of(Arg(x, y.site)));
  }
  memory_.slots.swap(tape_.spare_slots);
  memory_.slots.resize(last_ - first_ + 1);
  std::fill_n(memory_.slots.data(), last_ - first_ + 1, unneeded);
  for (const Var x : wrt) {
    if (x.index() > last_ || std::exchange(slot(x.index()), zero) != zero) continue;
    if (&x.op() != &parameter_op)
      refuse("two variables are copies of one Var, as in vector<Var>(2, 1.0)");
  }
  for (Index i = first_; i <= last_; ++i) {
    const Node& node = tape_.nodes[i];
    const auto needed = [&](Index input) { return is_needed(input); };
    if (node.is_small() ? needed(node.operands[0]) || needed(node.operands[1])
                        : std::ranges::any_of(node.inputs(), needed)) {
      slot(i) = zero;
    }
  }
  slot(last_) = tape_.index_of(seed);
}

// Applies the masks, and sums over the axes along which the input was broadcast.
Var Adjoints::fitted(std::size_t k, Index input, Index user, Var part) {
  const Op& op = *tape_.nodes[user].op;
  if (masks_.any() || Masks::start_at(op))
    part = masks_.follow(part, of(tape_.at(user)), tape_.at(user), k, slot(input) == zero);
  const Index given = tape_.index_of(part);
  const Shape &from = tape_.nodes[given].shape(), &to = tape_.nodes[input].shape();
  if (from == to) return part;
  if (!to.stretches_to(from))
    fail("{}: its vjp returned shape {} for an input of shape {}", op.name, from, to);
  return reduce_to(sum_op, part, to);
}

}  // namespace tapegrad
