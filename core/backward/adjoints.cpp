#include <algorithm>
#include <ranges>

#include <tapegrad/core/backward/adjoints.hpp>

namespace tapegrad {

// Only the nodes that depend on `wrt` need an adjoint.
void Adjoints::mark_needed() {
  const Index first = reach_.first, count = reach_.last - first + 1;
  slots_.resize(count);
  Index* const slots = slots_.data();
  reach_.for_each([=](std::size_t node) { slots[node - first] = unneeded; });
  for (const Index i : reach_.few) {  // which stop short of these
    const Node& node = tape_.nodes[i];
    if (node.op == &stop_gradient_op && node.inputs()[0] >= first)
      slot(node.inputs()[0]) = unneeded;
  }
  for (const Var x : wrt_) {
    if (x.index() <= reach_.last) slot(x.index()) = zero;
  }
  const auto needed = [=](Index input) {
    return input - first < count && slots[input - first] != unneeded;
  };
  reach_.for_each([=, nodes = tape_.nodes.data()](std::size_t i) {
    const Node& node = nodes[i];
    if (node.op == &stop_gradient_op) return;
    if (node.is_small() ? needed(node.operands[0]) || needed(node.operands[1])
                        : std::ranges::any_of(node.inputs(), needed)) {
      slots[i - first] = zero;
    }
  });
}

bool Adjoints::put_aside(Var part, Index whole) {
  const bool is_small =
      tape_.nodes[whole].shape().size() > std::max<std::size_t>(64, 2 * part.size());
  const bool is_result = part.op().kernels.algebra == Algebra::part;
  if (!(is_small || is_result) || !is_needed(whole)) return false;
  // In a loop over x[j][i], each x[j] is a node of its own. One of them takes the parts of all.
  if (is_rearrangement(tape_.nodes[whole])) {
    if (!repeats_) repeats_ = find_repeats(reach_, wrt_);
    if (const auto first = repeats_->find(whole); first != repeats_->end()) whole = first->second;
  }
  if (!parts_) parts_ = std::make_unique<decltype(parts_)::element_type>();
  latest_whole_ = std::max(latest_whole_, whole);
  std::vector<Waiting>& all = (*parts_)[whole];
  auto same = std::ranges::find(all, &part.op(),
                                [](const Waiting& each) { return &each.gradients[0].first.op(); });
  if (same == all.end()) same = all.emplace(same);
  same->gradients.emplace_back(part, of(part));
  if (const Var mask = masks_ && !is_result ? masks_->of(part.index()) : Var{}; mask.is_recorded())
    same->masks.emplace_back(part, broadcast_to(mask, part.shape()));
  return true;
}

void Adjoints::join(Index whole) {
  const auto waiting = parts_->extract(whole);
  latest_whole_ = parts_->empty() ? 0 : parts_->rbegin()->first;
  if (!waiting) return;
  const auto needed = [&](Var x) { return is_needed(x.index()); };
  for (const auto& [gradients, masks] : waiting.mapped()) {
    const auto join_all = gradients[0].first.op().join;
    const Var joined = join_all(gradients, needed);
    Index& sum = slot(whole);
    if (masks_) {
      masks_->add(tape_.at(whole),
                  masks.size() == gradients.size() ? join_all(masks, needed) : Var{}, sum == zero);
    }
    sum = (sum == zero ? joined : tape_.at(sum) + joined).index();
  }
}

void Adjoints::reclaim(Index done) {
  if (!tape_.can_rewind(start_)) return void(reclaim_at_ = 0);
  const auto replace_each = [&](auto replaced) {
    const auto in_slot = [&](Index node) {
      if (is_needed(node) && slot(node) != zero) slot(node) = replaced(of(tape_.at(node))).index();
    };
    reach_.for_each([&](std::size_t node) {
      if (node < done) in_slot(static_cast<Index>(node));
    });
    for (const Var x : wrt_) {
      if (x.index() >= done) in_slot(x.index());
    }
    if (masks_) masks_->replace_each(replaced);
    if (!parts_) return;
    for (Waiting& each : *parts_ | std::views::values | std::views::join) {
      for (auto& [part, g] : each.gradients) g = replaced(g);
      for (auto& [part, mask] : each.masks) mask = replaced(mask);
    }
  };
  std::vector<Tensor> values;
  replace_each([&](Var x) { return values.push_back(x.value()), x; });
  tape_.rewind(start_);
  const std::size_t before = tape_.used_bytes();
  auto next = values.begin();
  replace_each([&](Var) { return Var(std::exchange(*next++, {})); });
  const std::size_t kept = tape_.used_bytes() - before;
  reclaim_at_ = before + 4 * kept + least_reclaimed + slots_.size() * sizeof(double);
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
