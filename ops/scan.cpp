// The first two steps are taken as in a plain loop. If they are alike, they become a loop's body.
#include <ranges>
#include <set>
#include <unordered_set>

#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/ops/scan.hpp>

namespace tapegrad::detail {
namespace {

struct Trial {
  std::size_t start;  // on the tape
  loop::Body::Form form;
  Vars given, fixed;
};

// A Var that the step has stored somewhere would stand for one of the two trial steps only.
[[noreturn]] void refuse_leak() {
  fail(
      "this Var was made inside the step of a scan or iterate, which is not called for every step; "
      "return it as part of the state, or use a plain loop");
}
constexpr Op leaked_op{"leaked",
                       Kind::opaque,
                       [](std::size_t, Var, Var) -> Var { refuse_leak(); },
                       {.prepare = [](Call&, Dtype) { refuse_leak(); }}};

// So the nodes that depend on a step become NaN, and refuse to be differentiated or compiled.
void spoil(const Trial& trial, std::size_t end) {
  Recording& tape = current_tape();
  for (const Var x : trial.given) tape.nodes[x.index()].op = &leaked_op;
  for (Node& node : std::span(tape.nodes.data() + trial.start, end - trial.start)) {
    const auto is_spoilt = [&](Index input) { return tape.nodes[input].op == &leaked_op; };
    if (node.op != &leaked_op && std::ranges::none_of(node.inputs(), is_spoilt)) continue;
    node.op = &leaked_op;
    if (node.is_element()) node.operands[1] = no_index;
    if (tape.shapes_only) continue;
    const std::size_t bytes =
        node.is_small() ? sizeof(double) : storage_bytes(node.shape(), tape.dtype);
    if (!node.is_small()) node.detail->value.data = tape.arena.allocate(bytes);  // it may be a view
    std::memset(node.value().data, 0xff, bytes);
    if (node.shape().rank() == 0) tape.nodes.distrust_handles();
  }
}

// Whether the second step uses something of the first besides the state, as `total += h` does.
bool carries_more(const Trial& first, const Trial& second) {
  const Recording& tape = current_tape();
  std::unordered_set<Index> is_read;
  for (const Sources::Read& read : tape.sources.reads | std::views::reverse) {
    if (read.node < first.start) break;
    is_read.insert(read.node);
  }
  const auto is_from_first = [&](Index input) {
    return input >= first.start && input < second.start && !is_read.contains(input);
  };
  return std::any_of(
      tape.nodes.data() + second.given.back().index() + 1, tape.nodes.data() + tape.nodes.size(),
      [&](const Node& node) { return std::ranges::any_of(node.inputs(), is_from_first); });
}

// Whether two steps use the same fixed values, or make theirs in the same way.
bool have_equal_fixed_values(const Trial& first, const Trial& second) {
  Recording& tape = current_tape();
  const auto bytes = [&](Node& leaf) {
    const Tensor value = !tape.shapes_only ? to_tensor(leaf.value(), tape.dtype)
                         : leaf.is_small()
                             ? Tensor(leaf.number)
                             : tape.sources.tensors[leaf.settings().as<Source>().position];
    return std::string(static_cast<const char*>(value.data()),
                       value.size() * size_of(value.dtype()));
  };
  std::set<std::pair<Index, Index>> waiting;
  for (std::size_t i = 0; i < first.fixed.size(); ++i)
    waiting.emplace(first.fixed[i].index(), second.fixed[i].index());
  while (!waiting.empty()) {
    const auto [i, j] = waiting.extract(std::prev(waiting.end())).value();
    if (i == j) continue;
    Node &a = tape.nodes[i], &b = tape.nodes[j];
    if (i < first.start || j < second.start || a.op != b.op || a.op == &parameter_op ||
        a.shape() != b.shape() || a.inputs().size() != b.inputs().size())
      return false;
    if (a.inputs().empty() ? bytes(a) != bytes(b) : a.settings() != b.settings()) return false;
    for (std::size_t k = 0; k < a.inputs().size(); ++k)
      waiting.emplace(a.inputs()[k], b.inputs()[k]);
  }
  return true;
}

class Stepper {
 public:
  Stepper(const char* name, LoopStep step, const Vars& first, const Vars& sequences, Site site)
      : name_(name), step_(step), first_(first), sequences_(sequences), site_(site) {
    if (first.empty()) fail_at(site, "{}: there is no state to carry", name);
    for (Var& state : first_) state = identity({state, site});
    states_ = first_;
  }

  // The last states; or, with sequences, all of them.
  Vars run(std::size_t steps) {
    if (steps > Shape::max_size)
      fail_at(site_, "{}: {} steps are more than the limit of {}", name_, steps, Shape::max_size);
    if (steps > 2 && !Observer::any_needs_steps()) {
      const std::optional<Trial> first = try_step(), second = first ? try_step() : first;
      if (second && first->form == second->form && have_equal_fixed_values(*first, *second) &&
          !carries_more(*first, *second)) {
        if (!Observer::any())
          spoil(*first, second->start), spoil(*second, current_tape().nodes.size());
        return as_one_node(*first, steps);
      }
    }
    while (taken_.size() < steps) take_step(next_items());
    if (sequences_.empty()) return states_;
    for (std::size_t j = 0; j < states_.size(); ++j) {
      Vars column;
      for (const Vars& each : taken_) column.push_back(each[j]);
      const Var one = unsqueeze({first_[j], site_}, 0);
      states_[j] = steps > 0 ? stack(column, 0, site_) : slice(one, 0, 0, 0);
    }
    return states_;
  }

 private:
  Vars next_items() const {
    Vars items;
    for (const Var each : sequences_) items.push_back(select({each, site_}, 0, std::ssize(taken_)));
    return items;
  }

  void take_step(const Vars& items) {
    Vars next = step_(states_, items);
    if (next.size() != states_.size())
      fail_at(site_, "{}: the step returned {} Vars for a state of {}", name_, next.size(),
              states_.size());
    for (std::size_t j = 0; j < next.size(); ++j) {
      next[j] = current_tape().at(current_tape().index_of(Arg(next[j], site_)));
      if (next[j].shape() == states_[j].shape()) continue;
      fail_at(site_,
              "{}: the step turned a state of shape {} into one of shape {}; start from that shape",
              name_, states_[j].shape(), next[j].shape());
    }
    taken_.push_back(states_ = next);
  }

  std::optional<Trial> try_step() {
    const loop::InBody in_body;
    for (Var& state : states_) state = identity(state);
    loop::ByKind<Var> inputs{states_, next_items()};
    take_step(inputs.items);
    if (in_body.has_read() || in_body.has_swept_outside()) return {};
    const Vars given = inputs.joined();
    loop::Body::Form form = extract(inputs, {states_, sequences_.empty() ? Vars{} : states_});
    return Trial{in_body.start, std::move(form), given, inputs.rest};
  }

  Vars as_one_node(const Trial& trial, std::size_t steps) const {
    // A longer history is made only if a gradient is asked for, by running the loop again.
    constexpr std::size_t longest_history = 1 << 25;
    std::size_t history = 0;
    for (const Var state : first_) history += steps * state.size();
    const loop::Loop node{&intern(trial.form), static_cast<std::uint32_t>(steps), false,
                          history <= longest_history && !current_tape().spares_memory};
    const Caller caller({first_[0], site_});
    const Vars results = node.run({first_, sequences_, trial.fixed});
    const auto wanted = results.begin() + (sequences_.empty() ? 0 : std::ssize(first_));
    return {wanted, wanted + std::ssize(first_)};
  }

  const char* name_;
  LoopStep step_;
  Vars first_, sequences_, states_;
  std::vector<Vars> taken_;  // the states after each step
  Site site_;
};

}  // namespace

Vars scan(LoopStep step, const Vars& first, const Vars& sequences, Site site) {
  if (sequences.empty()) fail_at(site, "scan: there is no sequence; use iterate");
  for (const Var each : sequences) {
    if (each.shape().rank() > 0 && each.shape()[0] == sequences[0].shape()[0]) continue;
    fail_at(site,
            "scan: the steps lie along the first axis of every sequence, but one has shape {}",
            each.shape());
  }
  for (const Var state : first) {
    if (state.shape().rank() < Shape::max_rank) continue;
    fail_at(site, "scan: states of shape {} have no axis left to be stacked on; merge two",
            state.shape());
  }
  return Stepper("scan", step, first, sequences, site).run(sequences[0].shape()[0]);
}

Vars iterate(LoopStep step, const Vars& first, std::int64_t steps, Site site) {
  if (steps < 0) fail_at(site, "iterate: the number of steps is {}, and must be 0 or more", steps);
  return Stepper("iterate", step, first, {}, site).run(static_cast<std::size_t>(steps));
}

}  // namespace tapegrad::detail
