#include <algorithm>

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
    few = walk_back(current_tape().nodes.data(), first, last, (last - first) / 512);
}

}  // namespace tapegrad
