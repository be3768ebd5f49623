#include <algorithm>

#include <tapegrad/core/backward/adjoints.hpp>

namespace tapegrad {

Index Adjoints::mark_variables(const Arg& y, Index last, std::span<const Var> wrt) {
  Recording& tape = current_tape();
  const auto refuse = [&](const char* fault) {
    fail_at(y.site, "grad: {}. Make each with a call of its own to tg::variable, before using it",
            fault);
  };
  Index first = last;
  for (const Var x : wrt) {
    if (!x.is_recorded()) refuse("one of the variables is still an empty Var{}");
    first = std::min(first, tape.index_of(Arg(x, y.site)));
  }
  const Index count = last - first + 1;
  tape.spare_slots.resize(count);
  Index* const slots = tape.spare_slots.data();
  std::fill_n(slots, count, unneeded);
  for (const Var x : wrt) {
    if (x.index() > last || std::exchange(slots[x.index() - first], zero) != zero) continue;
    if (&x.op() != &parameter_op)
      refuse("two variables are copies of one Var, as in vector<Var>(2, 1.0)");
  }
  return first;
}

// Only the nodes that depend on `wrt` need an adjoint.
Index Adjoints::mark_needed(const Arg& y, Index last, std::span<const Var> wrt) {
  const Index first = mark_variables(y, last, wrt), count = last - first + 1;
  const Recording& tape = current_tape();
  Index* const slots = tape.spare_slots.data();
  const auto needed = [=](Index input) {
    return input - first < count && slots[input - first] != unneeded;
  };
  for (Index i = 0; const Node& node : std::span(&tape.nodes[first], count)) {
    if (node.is_small() ? needed(node.operands[0]) || needed(node.operands[1])
                        : std::ranges::any_of(node.inputs(), needed)) {
      slots[i] = zero;
    }
    ++i;
  }
  return first;
}

Index Adjoints::join_last(Slices& slices, Index sum) {
  const auto last = slices.extract(std::prev(slices.end()));
  const Var joined = last.mapped()[0].first.op().join(last.mapped());
  return (sum == zero ? joined : current_tape().at(sum) + joined).index();
}

// Sums over the axes along which the input was broadcast.
Var Adjoints::summed_to_input(Var part, Index input, Index user) {
  Recording& tape = current_tape();
  const Index given = tape.index_of(part);
  const Shape &from = tape.nodes[given].shape(), &to = tape.nodes[input].shape();
  if (from == to) return part;
  if (!to.stretches_to(from))
    fail("{}: its vjp returned shape {} for an input of shape {}", tape.nodes[user].op->name, from,
         to);
  return reduce_to(sum_op, part, to);
}

}  // namespace tapegrad
