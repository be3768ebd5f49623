// Reverse-mode differentiation. The adjoint of a node is the gradient of the result with respect to
// it. Start with the result's own, walk the tape backwards, and have each node's rule pass its
// adjoint on to its inputs; where a value was used twice, the two contributions add up.
//
//   0: x                adjoint: 1 * sin(x)  +  (1 * x) * cos(x)
//   1: sin(x)           adjoint: 1 * x
//   2: x * sin(x)       adjoint: 1
#include <algorithm>

#include <tapegrad/core/backward/masks.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad {
namespace {

// Each node from `first` on has a slot: the position of its adjoint on the tape, or one of these.
constexpr std::uint32_t unneeded = Node::no_input, zero = unneeded - 1;

// Borrows the tape's memory for the slots. A rule may start a sweep of its own.
struct Borrowed {
  Recording& tape;
  Var outer_rule = tape.differentiating;
  Buffer<std::uint32_t> slots{};

  std::span<std::uint32_t> take(std::size_t count) {
    slots.swap(tape.spare_slots);
    slots.resize(count);
    std::fill_n(slots.data(), count, unneeded);
    return {slots.data(), count};
  }
  ~Borrowed() {
    slots.swap(tape.spare_slots);
    tape.differentiating = outer_rule;
  }
};

// Sums a rule's result over the axes along which the input was broadcast.
[[gnu::noinline]] Var unbroadcast(Var part, Var x, Var y) {
  Recording& tape = current_tape();
  const std::uint32_t given = tape.index_of(part);
  const Shape &from = tape.nodes[given].shape(), &to = tape.nodes[x.index()].shape();
  if (from == to) return part;
  if (!to.stretches_to(from))
    fail("{}: its vjp returned shape {} for an input of shape {}", y.op().name, from, to);
  return reduce_to(sum_op, part, to);
}

}  // namespace

void sweep(Arg y, Arg seed, std::span<const Var> wrt, std::span<Var> gradients) {
  Recording& tape = current_tape();
  const std::uint32_t last = tape.index_of(y);
  std::uint32_t first = last;
  for (const Var x : wrt) first = std::min(first, tape.index_of({x, y.site}));

  // Only nodes that depend on `wrt` need an adjoint.
  Borrowed memory{tape};
  const std::span<std::uint32_t> slots = memory.take(last - first + 1);
  const auto slot = [=](std::uint32_t node) -> std::uint32_t& { return slots[node - first]; };
  const auto needed = [=](std::uint32_t node) {
    return node - first < slots.size() && slot(node) != unneeded;
  };
  for (const Var x : wrt) {
    if (x.is_recorded() && x.index() <= last) slot(x.index()) = zero;
  }
  for (std::uint32_t i = first; i <= last; ++i) {
    tape.nodes[i].for_each_input([&](std::size_t, std::uint32_t input) {
      if (needed(input)) slot(i) = zero;
    });
  }

  Branches branches;
  slot(last) = tape.index_of(seed);
  for (std::uint32_t i = last; i > first; --i) {
    if (slot(i) >= zero) continue;
    const Var node = tape.differentiating = tape.at(i), g = tape.at(slot(i));
    const Op* op = tape.nodes[i].op;
    const bool is_scalar = tape.nodes[i].is_small(),
               masked = branches.any() || Branches::start_at(op);

    tape.nodes[i].for_each_input([&](std::size_t k,
                                     std::uint32_t input) __attribute__((always_inline)) {
      if (!needed(input)) return;
      Var part = op->vjp(k, g, node);
      if (!part.is_recorded()) return;
      if (masked) part = branches.follow(part, node, k, slot(input) == zero);
      if (!is_scalar || part.serial() != node.serial() || !tape.nodes[part.index()].is_small()) {
        part = unbroadcast(part, tape.at(input), node);
      }
      slot(input) = (slot(input) == zero ? part : tape.at(slot(input)) + part).index();
    });
    if (branches.any()) branches.forget(node);
  }

  for (std::size_t i = 0; i < wrt.size(); ++i) {
    const Var x = wrt[i];
    const bool reached = x.is_recorded() && needed(x.index()) && slot(x.index()) != zero;
    gradients[i] = reached ? tape.at(slot(x.index())) : broadcast_to(0, x.shape());
  }
}

void grad(Arg y, std::span<const Var> wrt, std::span<Var> gradients) {
  Recording& tape = current_tape();
  const std::uint32_t result = tape.index_of(y);
  const Shape& shape = tape.nodes[result].shape();
  if (shape.size() != 1) {
    fail_at(y.site, "grad: the result has shape {}, not one number; sum it, or use vjp or jacobian",
            shape);
  }
  const Var outer_rule = std::exchange(tape.differentiating, tape.at(result));
  const Var one = 1.0;
  tape.differentiating = outer_rule;
  sweep(y, shape.rank() == 0 ? one : broadcast_to(one, shape), wrt, gradients);
}

std::vector<Var> grad(Arg y, const std::vector<Parameter>& wrt) {
  std::vector<Var> reads;
  reads.reserve(wrt.size());
  for (const Parameter& parameter : wrt) reads.push_back(parameter.read_before(y));
  return grad(y, reads);
}

}  // namespace tapegrad
