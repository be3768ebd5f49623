// The bookkeeping of one reverse sweep; sweep.cpp says what each part is for.
#pragma once

#include <iterator>

#include <tapegrad/core/backward/masks.hpp>

namespace tapegrad {

// Input number k of a node, and the positions of both.
struct Input {
  std::size_t k;
  Index position, user;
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
  // A range for a `for` loop, from a function that gives whether there is a next item, and which.
  template <class Next>
  struct Walk {
    Next next;
    std::invoke_result_t<Next&> state{};

    Walk begin() const { return *this; }
    std::default_sentinel_t end() const { return {}; }
    TAPEGRAD_INLINE bool operator!=(std::default_sentinel_t) { return (state = next()).first; }
    auto operator*() const { return state.second; }
    void operator++() {}
  };
  template <class Next>
  TAPEGRAD_INLINE static Walk<Next> walk(Next next) {
    return {next};
  }

 public:
  Adjoints(const Arg& y, const Arg& seed, std::span<const Var> wrt);
  Adjoints(const Adjoints&) = delete;

  TAPEGRAD_INLINE auto backwards() {
    return walk([this, i = last_ + 1]() mutable {
      if (masks_.any()) masks_.forget(i);
      do --i;
      while (i > first_ && slot(i) >= zero);
      tape_.differentiating = i;
      return std::pair(i > first_, tape_.at(i));
    });
  }

  // A rule adds nodes, which may move this one, so a small node's inputs are copied.
  TAPEGRAD_INLINE auto needed_inputs(Var user) const {
    const Node& node = tape_.nodes[user.index()];
    const std::span<const Index> all = node.inputs();
    return walk([this, user, count = all.size(), many = node.is_small() ? nullptr : all.data(),
                 a = node.operands[0], b = node.operands[1], k = std::size_t{0}]() mutable {
      for (; k < count; ++k) {
        const Index input = many ? many[k] : k == 0 ? a : b;
        if (is_needed(input)) return std::pair(true, Input{k++, input, user.index()});
      }
      return std::pair(false, Input{});
    });
  }

  Var of(Var node) const { return tape_.at(slot(node.index())); }
  Var or_zeros(Var x) const {
    return is_needed(x.index()) && slot(x.index()) != zero ? of(x) : unconnected(x.shape());
  }

  TAPEGRAD_INLINE void add(const Input& input, Var part) {
    if (!part.is_recorded()) return;
    Index& sum = slot(input.position);
    const Node& user = tape_.nodes[input.user];
    const bool is_plain_number = !masks_.any() && user.is_small() &&
                                 part.serial() == tape_.serial &&
                                 tape_.nodes[part.index()].is_small();
    if (!is_plain_number) part = fitted(input.k, input.position, input.user, part);
    sum = (sum == zero ? part : tape_.at(sum) + part).index();
  }

 private:
  // Borrows the tape's spare memory. A rule may start a sweep of its own.
  struct Borrowed {
    Recording& tape;
    Index outer_rule = tape.differentiating;
    Buffer<Index> slots{};
    ~Borrowed() {
      slots.swap(tape.spare_slots);
      tape.differentiating = outer_rule;
    }
  };

  // Each node from first_ to last_ has a slot: the position of its adjoint, or one of these.
  static constexpr Index unneeded = no_index, zero = unneeded - 1;
  Index& slot(Index node) const { return memory_.slots[node - first_]; }
  bool is_needed(Index node) const {
    return node - first_ <= last_ - first_ && slot(node) != unneeded;
  }
  [[gnu::noinline]] Var fitted(std::size_t k, Index input, Index user, Var part);

  Recording& tape_ = current_tape();
  Borrowed memory_{tape_};
  Index last_, first_ = last_;
  Masks masks_;
};

}  // namespace tapegrad
