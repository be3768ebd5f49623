// Reverse-mode differentiation. The adjoint of a node is the gradient of the result with respect to
// it. Start with the result's own, walk the tape backwards, and have each node's rule pass its
// adjoint on to its inputs; where a value was used twice, the two contributions add up.
//
//   0: x                adjoint: 1 * sin(x)  +  (1 * x) * cos(x)
//   1: sin(x)           adjoint: 1 * x
//   2: x * sin(x)       adjoint: 1
#include <algorithm>
#include <unordered_map>

#include <tapegrad/core/structural.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad {
namespace {

// An adjoint that came through where() is zero in the branch not taken, and has to stay zero even
// if a slope there is infinite, as that of log at 0 is. So it travels with a mask that is non-zero
// where some taken branch depends on the element. Any other 0 * infinity is NaN, as it should be.
class Branches {
 public:
  bool any() const { return masks_.has_value(); }

  // Zeroes `part`, which y's rule gave for one input, outside y's mask. Returns the input's mask.
  Var confine(Var& part, Var y, std::size_t wrt) {
    const Op& op = y.op();
    if (!masks_) masks_.emplace();
    const auto found = masks_->find(y.index());
    const Var mask = found == masks_->end() ? Var{} : found->second;
    if (&op == &Elementwise<Where, Arg, Arg, Arg>::op) {
      return op.vjp(wrt, mask.is_recorded() ? mask : Var(1.0), y);
    }
    if (!mask.is_recorded()) return {};
    if (op.kind == Kind::layout || op.kind == Kind::index || op.kind == Kind::transpose) {
      return op.vjp(wrt, broadcast_to(mask, y.shape()), y);  // it moves as the adjoint does
    }
    const bool lines_up = op.kind == Kind::elementwise || op.kind == Kind::reduction;
    if (!lines_up && mask.size() != 1) return {};
    const Var carried = lines_up ? mask : reshape(mask, {});
    if (!is_known(carried) || part.shape().rank() > 0) {
      part = where(Mask(carried), part, 0);
    } else if (!Mask(carried)) {
      part = 0.0;
    }
    return carried;
  }

  // Joins the mask of a new contribution to an input's adjoint with those of the earlier ones.
  void join(Var x, Var mask, bool first) {
    if (!mask.is_recorded() || (!first && !masks_->contains(x.index()))) {
      masks_->erase(x.index());
      return;
    }
    if (mask.shape().rank() > 0) {
      mask = sum_to(broadcast_to(mask, *broadcast_shapes(mask.shape(), x.shape())), x.shape());
    }
    Var& joined = (*masks_)[x.index()];
    if (first) {
      joined = mask;
    } else if (is_known(joined) && is_known(mask)) {
      joined = Mask(joined) ? joined : mask;
    } else {
      joined = joined + mask;
    }
  }

  void forget(Var y) { masks_->erase(y.index()); }

 private:
  // One number that can be read now needs no nodes, which keeps long scalar programs small.
  static bool is_known(Var mask) { return !current_tape().shapes_only && mask.shape().rank() == 0; }

  std::optional<std::unordered_map<std::uint32_t, Var>> masks_;
};

// Sums a rule's result over the axes along which the input was broadcast.
Var unbroadcast(Var part, Var x, Var y) {
  const Shape from = part.shape(), to = x.shape();
  if (from == to) return part;
  if (broadcast_shapes(from, to) != from) {
    fail("{}: its vjp returned shape {} for an input of shape {}", y.op().name, from, to);
  }
  return reduce_to(sum_op, part, to);
}

// One slot for each node from `first` to `last`: the position of its adjoint on the tape.
class Adjoints {
 public:
  static constexpr std::uint32_t unneeded = Node::no_input, zero = unneeded - 1;

  Adjoints(Recording& tape, std::uint32_t first, std::uint32_t last)
      : tape_(tape), outer_rule_(tape.differentiating), first_(first) {
    slots_.swap(tape.spare_slots);
    slots_.resize(last - first + 1);
    std::fill_n(slots_.data(), slots_.size(), unneeded);
  }
  Adjoints(const Adjoints&) = delete;
  ~Adjoints() {
    slots_.swap(tape_.spare_slots);
    tape_.differentiating = outer_rule_;
  }

  bool needed(std::uint32_t node) const {
    return node - first_ < slots_.size() && slots_[node - first_] != unneeded;
  }
  std::uint32_t& operator[](std::uint32_t node) { return slots_[node - first_]; }

 private:
  Recording& tape_;
  Var outer_rule_;
  std::uint32_t first_;
  Buffer<std::uint32_t> slots_;
};

}  // namespace

void sweep(Arg y, Arg seed, std::span<const Var> wrt, std::span<Var> gradients) {
  Recording& tape = current_tape();
  const std::uint32_t last = tape.index_of(y);
  std::uint32_t first = last;
  for (const Var x : wrt) first = std::min(first, tape.index_of({x, y.site}));

  // Only nodes that depend on `wrt` need an adjoint.
  Adjoints adjoints(tape, first, last);
  for (const Var x : wrt) {
    if (x.is_recorded() && x.index() <= last) adjoints[x.index()] = Adjoints::zero;
  }
  for (std::uint32_t i = first; i <= last; ++i) {
    for (const std::uint32_t input : tape.nodes[i].inputs()) {
      if (adjoints.needed(input)) adjoints[i] = Adjoints::zero;
    }
  }

  Branches branches;
  adjoints[last] = tape.index_of(seed);
  for (std::uint32_t i = last; i > first; --i) {
    if (adjoints[i] >= Adjoints::zero) continue;
    const Node node = tape.nodes[i];  // a copy, because rules make the tape grow
    const auto inputs = node.inputs();
    tape.differentiating = tape.at(i);
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (!adjoints.needed(inputs[k])) continue;
      Var part = node.op->vjp(k, tape.at(adjoints[i]), tape.at(i));
      if (!part.is_recorded()) continue;

      const Var x = tape.at(inputs[k]);
      std::uint32_t& total = adjoints[inputs[k]];
      if (branches.any() || node.op == &Elementwise<Where, Arg, Arg, Arg>::op) {
        branches.join(x, branches.confine(part, tape.at(i), k), total == Adjoints::zero);
      }
      if (!node.is_small() || !tape.nodes[tape.index_of(part)].is_small()) {
        part = unbroadcast(part, x, tape.at(i));
      }
      total = (total == Adjoints::zero ? part : tape.at(total) + part).index();
    }
    if (branches.any()) branches.forget(tape.at(i));
  }

  for (std::size_t i = 0; i < wrt.size(); ++i) {
    const Var x = wrt[i];
    const bool reached =
        x.is_recorded() && adjoints.needed(x.index()) && adjoints[x.index()] != Adjoints::zero;
    gradients[i] = reached ? tape.at(adjoints[x.index()]) : broadcast_to(0, x.shape());
  }
}

void grad(Arg y, std::span<const Var> wrt, std::span<Var> gradients) {
  Recording& tape = current_tape();
  const std::uint32_t result = tape.index_of(y);
  const Shape shape = tape.nodes[result].shape();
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
