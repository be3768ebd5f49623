#include <algorithm>
#include <map>
#include <unordered_set>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/backward/reach.hpp>

namespace tapegrad {
namespace {

[[noreturn]] void refuse_variable(const Arg& y, const char* fault) {
  fail_at(y.site, "grad: {}. Make each with a call of its own to tg::variable, before using it",
          fault);
}

void refuse_copies(const Arg& y, std::span<const Var> wrt) {
  static thread_local std::vector<Index> nodes;
  nodes.clear();
  for (const Var x : wrt) {
    if (&x.op() != &parameter_op) nodes.push_back(x.index());
  }
  std::ranges::sort(nodes);
  if (std::ranges::adjacent_find(nodes) != nodes.end())
    refuse_variable(y, "two variables are copies of one Var, as in vector<Var>(2, 1.0)");
}

// Walks back from the last node. Gives nothing if that takes more steps than the budget.
std::vector<Index> walk_back(const Node* nodes, Index first, Index last, std::size_t budget) {
  static thread_local std::vector<Index> waiting, found;
  waiting = {first, last};
  found.clear();
  for (std::ranges::make_heap(waiting); !waiting.empty();) {
    std::ranges::pop_heap(waiting);
    const Index node = waiting.back();
    waiting.pop_back();
    if (!found.empty() && found.back() == node) continue;
    found.push_back(node);
    if (nodes[node].op == &stop_gradient_op) continue;
    for (const Index input : nodes[node].inputs()) {
      if (budget-- == 0) return {};
      if (input <= first) continue;
      waiting.push_back(input);
      std::ranges::push_heap(waiting);
    }
  }
  return found;
}

}  // namespace

Bounds::Bounds(const Arg& y, std::span<const Var> wrt) {
  Recording& tape = current_tape();
  Index earliest = last = tape.index_of(y), latest = 0;
  bool is_sorted = true;
  for (Index next = 0; const Var x : wrt) {
    if (x.serial() != tape.serial) {
      if (!x.is_recorded()) refuse_variable(y, "one of the variables is still an empty Var{}");
      tape.index_of(Arg(x, y.site));
    }
    is_sorted &= std::exchange(next, x.index() + 1) <= x.index();
    earliest = std::min(earliest, x.index());
    latest = std::max(latest, x.index());
  }
  first = earliest, latest_variable = latest;
  if (!is_sorted) refuse_copies(y, wrt);
  if (tape.dependence.is_in_body) {
    const bool by_parameter =
        std::ranges::any_of(wrt, [](Var x) { return &x.op() == &parameter_op; });
    Index& noted = tape.dependence.earliest_variable;
    noted = std::min(noted, by_parameter ? 0 : first);
  }
}

Reach::Reach(const Arg& y, std::span<const Var> wrt) : Bounds(y, wrt) {
  if (last - first > 1024)
    few = walk_back(current_tape().nodes.data(), first, last, (last - first) / 32);
}

std::unordered_map<Index, Index> find_repeats(const Reach& reach, std::span<const Var> wrt) {
  std::unordered_set<Index> variables;
  for (const Var x : wrt) variables.insert(x.index());
  using Sizes = std::array<std::uint32_t, Shape::max_rank>;
  std::map<std::tuple<Index, const Op*, decltype(Settings::words), Sizes, std::size_t>, Index> seen;
  std::unordered_map<Index, Index> repeats;
  reach.for_each([&, nodes = current_tape().nodes.data()](std::size_t position) {
    const auto i = static_cast<Index>(position);
    const Node& node = nodes[i];
    if (!is_rearrangement(node) || variables.contains(i)) return;
    const auto earlier = repeats.find(node.inputs()[0]);
    const Index input = earlier == repeats.end() ? node.inputs()[0] : earlier->second;
    const auto [first, is_new] = seen.try_emplace(
        {input, node.op, node.settings().words, node.shape().aligned(), node.shape().rank()}, i);
    if (!is_new) repeats.emplace(i, first->second);
  });
  return repeats;
}

}  // namespace tapegrad
