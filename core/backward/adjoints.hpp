// The bookkeeping of one reverse sweep; sweep.cpp says what each part is for.
#pragma once

#include <iterator>
#include <map>

#include <tapegrad/core/backward/fused.hpp>
#include <tapegrad/core/backward/masks.hpp>
#include <tapegrad/core/backward/reach.hpp>

namespace tapegrad {

// Input number k of a node, and the positions of both.
struct Input {
  std::size_t k;
  Index position, user;
  bool is_number;  // and so is its user
};

// Ones in the shape of y. They count as part of y's rule, so a plan may take them as fixed.
inline Var seed_of_one(const Arg& y) {
  Recording& tape = current_tape();
  const Index result = tape.index_of(y), outer_rule = tape.enter_rule(result);
  const Var one = 1.0;
  tape.enter_rule(outer_rule);
  const Shape& shape = tape.nodes[result].shape();
  return shape.rank() == 0 ? one : broadcast_to(one, shape);
}

class Adjoints {
 public:
  TAPEGRAD_INLINE Adjoints(const Arg& y, const Arg& seed, std::span<const Var> wrt,
                           bool values_only)
      : reach_(y, wrt), wrt_(wrt) {
    slots_.swap(tape_.spare_slots);  // a rule may start a sweep of its own
    mark_needed();
    slot(reach_.last) = tape_.index_of(seed);
    tape_.enter_rule(reach_.last);
    tape_.wants_values_only = values_only;
    if (values_only && tape_.can_read())
      start_ = tape_.mark(), reclaim_at_ = tape_.used_bytes() + least_reclaimed;
  }
  Adjoints(const Adjoints&) = delete;
  TAPEGRAD_INLINE ~Adjoints() {
    slots_.swap(tape_.spare_slots);
    tape_.enter_rule(outer_rule_);
    tape_.wants_values_only = outer_wants_values_;
  }

  // A range for a `for` loop, which finds each node only when the one before has had its turn.
  struct Backwards {
    Adjoints& table;
    Index node = table.reach_.last + 1;
    const Index* few = table.reach_.few.data();

    Backwards begin() const { return *this; }
    std::default_sentinel_t end() const { return {}; }
    TAPEGRAD_INLINE bool operator!=(std::default_sentinel_t) {
      if (table.masks_) table.masks_->forget(node);
      if (table.reclaim_at_ > 0 && table.tape_.used_bytes() > table.reclaim_at_)
        table.reclaim(node);
      const Index stop = std::max(table.reach_.first, table.latest_whole_);
      do node = few ? *few++ : node - 1;
      while (node > stop && table.slot(node) >= zero);
      table.tape_.differentiating = node;
      if (table.parts_ && node == table.latest_whole_) table.join(node);
      return node > table.reach_.first;
    }
    Var operator*() const { return table.tape_.at(node); }
    void operator++() {}
  };
  Backwards backwards() { return {*this}; }

  // A rule adds nodes, which may move this one, so a small node's inputs are copied first.
  void for_each_needed_input(Var user, auto visit) {
    const Node& node = tape_.nodes[user.index()];
    const auto [first, second] = node.operands;
    if (first == Node::in_detail) {
      if (node.op->join && put_aside(user, node.detail->inputs[0])) return;
      for (std::size_t k = 0; const Index input : node.detail->inputs) {
        if (is_needed(input)) visit(Input{k, input, user.index(), false});
        ++k;
      }
    } else if (!node.is_element() || !put_aside(user, first)) {
      if (is_needed(first)) visit(Input{0, first, user.index(), true});
      if (is_needed(second)) visit(Input{1, second, user.index(), true});
    }
  }

  TAPEGRAD_INLINE auto rule_of(Var y) const {
    const Node& node = tape_.nodes[y.index()];
    return tape_.wants_values_only && node.op->slopes && node.shape().size() > 1 ? fused_rule
                                                                                 : node.op->vjp;
  }
  TAPEGRAD_INLINE Var of(Var node) const { return tape_.at(slot(node.index())); }
  TAPEGRAD_INLINE Var or_zeros(Var x) {
    if (is_needed(x.index()) && slot(x.index()) != zero) return of(x);
    if (!zeros_.is_recorded() || zeros_.shape() != x.shape()) zeros_ = unconnected(x.shape());
    return zeros_;
  }

  TAPEGRAD_INLINE void add(const Input& input, Var part) {
    if (!part.is_recorded()) return;
    Index& sum = slot(input.position);
    const Nodes& nodes = tape_.nodes;
    const bool is_short = input.is_number && !masks_ && detail::cursor.can_go_short(part);
    if (is_short && sum == zero) {
      sum = part.index();
    } else if (is_short && nodes[sum].is_small()) {
      sum = record_short<Add>(Elementwise<Add, Arg, Arg>::op, tape_.at(sum), part).index();
    } else {
      if (!masks_ && Masks::start_at(*nodes[input.user].op)) masks_ = std::make_unique<Masks>();
      if (masks_)
        part = masks_->follow(part, tape_.at(slot(input.user)), tape_.at(input.user), input.k,
                              sum == zero);
      if (part.serial() != tape_.serial ||
          nodes[part.index()].shape() != nodes[input.position].shape())
        part = summed_to_input(part, input.position, input.user);
      sum = (sum == zero ? part : tape_.at(sum) + part).index();
    }
  }

 private:
  // Each node within reach has a slot: the position of its adjoint, or one of these.
  static constexpr Index unneeded = no_index, zero = unneeded - 1;
  Index& slot(Index node) const { return slots_[node - reach_.first]; }
  bool is_needed(Index node) const {
    return node - reach_.first <= reach_.last - reach_.first && slot(node) != unneeded;
  }
  void mark_needed();
  static Var summed_to_input(Var part, Index input, Index user);

  // The rule of a slice gives a tensor as large as the whole, so small parts wait to be joined.
  struct Waiting {
    std::vector<std::pair<Var, Var>> gradients, masks;
  };
  bool put_aside(Var part, Index whole);
  void join(Index whole);

  // Takes back the sweep's nodes, and makes leaves of the adjoints that are still wanted.
  static constexpr std::size_t least_reclaimed = 16 << 20;
  void reclaim(Index done);

  Recording& tape_ = current_tape();
  const Index outer_rule_ = tape_.differentiating;
  const bool outer_wants_values_ = tape_.wants_values_only;
  const Reach reach_;
  const std::span<const Var> wrt_;
  Buffer<Index> slots_;
  std::unique_ptr<Masks> masks_;
  std::unique_ptr<std::map<Index, std::vector<Waiting>>> parts_;  // by whole, and then by op
  std::optional<std::unordered_map<Index, Index>> repeats_;
  Index latest_whole_ = 0;
  Var zeros_;
  Recording::Mark start_;
  std::size_t reclaim_at_ = 0;  // bytes of tape
};

}  // namespace tapegrad
