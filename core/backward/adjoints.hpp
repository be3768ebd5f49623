// The bookkeeping of one reverse sweep; sweep.cpp says what each part is for.
#pragma once

#include <iterator>
#include <map>

#include <tapegrad/core/backward/masks.hpp>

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
  const Index result = tape.index_of(y), outer_rule = std::exchange(tape.differentiating, result);
  const Var one = 1.0;
  tape.differentiating = outer_rule;
  const Shape& shape = tape.nodes[result].shape();
  return shape.rank() == 0 ? one : broadcast_to(one, shape);
}

class Adjoints {
 public:
  // Nothing here lets its own address out, so the fields can stay in registers.
  TAPEGRAD_INLINE Adjoints(const Arg& y, const Arg& seed, std::span<const Var> wrt)
      : last_(tape_.index_of(y)), first_(mark_needed(y, last_, wrt)) {
    slots_.swap(tape_.spare_slots);  // a rule may start a sweep of its own
    slot(last_) = tape_.index_of(seed);
  }
  Adjoints(const Adjoints&) = delete;
  TAPEGRAD_INLINE ~Adjoints() {
    slots_.swap(tape_.spare_slots);
    tape_.differentiating = outer_rule_;
  }

  // Checks the variables, marks them in the tape's spare slots, and returns the first node that has
  // one.
  static Index mark_variables(const Arg& y, Index last, std::span<const Var> wrt);

  // A range for a `for` loop, which finds each node only when the one before has had its turn.
  struct Backwards {
    Adjoints& table;
    Index node = table.last_ + 1;

    Backwards begin() const { return *this; }
    std::default_sentinel_t end() const { return {}; }
    TAPEGRAD_INLINE bool operator!=(std::default_sentinel_t) {
      if (table.masks_) table.masks_->forget(node);
      do --node;
      while (node > table.first_ && table.slot(node) >= zero);
      if (table.slices_ && !table.slices_->empty() && table.slices_->rbegin()->first >= node) {
        node = table.slices_->rbegin()->first;
        table.slot(node) = join_last(*table.slices_, table.slot(node));
        if (table.masks_) table.masks_->forget(node);
      }
      table.tape_.differentiating = node;
      return node > table.first_;
    }
    Var operator*() const { return table.tape_.at(node); }
    void operator++() {}
  };
  Backwards backwards() { return {*this}; }

  // A rule adds nodes, which may move this one, so a small node's inputs are copied first.
  TAPEGRAD_INLINE void for_each_needed_input(Var user, auto visit) {
    const Node& node = tape_.nodes[user.index()];
    const auto [first, second] = node.operands;
    if (first == Node::in_detail) {
      if (node.op->join && put_aside(user, node.detail->inputs[0])) return;
      for (std::size_t k = 0; const Index input : node.detail->inputs) {
        if (is_needed(input)) visit(Input{k, input, user.index(), false});
        ++k;
      }
    } else {
      if (is_needed(first)) visit(Input{0, first, user.index(), true});
      if (is_needed(second)) visit(Input{1, second, user.index(), true});
    }
  }

  TAPEGRAD_INLINE Var of(Var node) const { return tape_.at(slot(node.index())); }
  TAPEGRAD_INLINE Var or_zeros(Var x) const {
    return is_needed(x.index()) && slot(x.index()) != zero ? of(x) : unconnected(x.shape());
  }

  TAPEGRAD_INLINE void add(const Input& input, Var part) {
    if (!part.is_recorded()) return;
    Index& sum = slot(input.position);
    const Buffer<Node>& nodes = tape_.nodes;
    const bool is_short = input.is_number && !masks_ && part.serial() == tape_.plain_serial &&
                          nodes[part.index()].is_small();
    if (is_short && sum == zero) {
      sum = part.index();
    } else if (is_short && nodes[sum].is_small() && !nodes.is_full()) {
      const double total = Add::value(nodes[sum].number, nodes[part.index()].number);
      sum = tape_.push({&Elementwise<Add, Arg, Arg>::op, {sum, part.index()}, {total}}).index();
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
  // Each node from first_ to last_ has a slot: the position of its adjoint, or one of these.
  static constexpr Index unneeded = no_index, zero = unneeded - 1;
  Index& slot(Index node) const { return slots_[node - first_]; }
  bool is_needed(Index node) const {
    return node - first_ <= last_ - first_ && slot(node) != unneeded;
  }

  // The rule of a slice gives a tensor as large as the whole, so small slices wait to be joined.
  using Slices = std::map<Index, std::vector<std::pair<Var, Var>>>;
  TAPEGRAD_INLINE bool put_aside(Var slice, Index whole) {
    const bool is_small_part =
        tape_.nodes[whole].shape().size() > std::max<std::size_t>(256, 8 * slice.size());
    if (!is_small_part || !is_needed(whole) || (masks_ && masks_->has(slice.index()))) return false;
    if (!slices_) slices_ = std::make_unique<Slices>();
    (*slices_)[whole].emplace_back(slice, of(slice));
    return true;
  }
  static Index join_last(Slices& slices, Index sum);

  static Index mark_needed(const Arg& y, Index last, std::span<const Var> wrt);
  static Var summed_to_input(Var part, Index input, Index user);

  Recording& tape_ = current_tape();
  const Index outer_rule_ = tape_.differentiating, last_, first_;
  Buffer<Index> slots_;
  std::unique_ptr<Masks> masks_;
  std::unique_ptr<Slices> slices_;
};

}  // namespace tapegrad
