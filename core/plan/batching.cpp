// Turns the nodes of a stretch into steps, sorts those into batches, and gives them their places.
#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include <tapegrad/core/plan/products.hpp>
#include <tapegrad/core/plan/scalars.hpp>
#include <tapegrad/core/plan/slots.hpp>

namespace tapegrad::plan {

class Scalars::Compiler {
  using State = Ledger::State;

 public:
  Compiler(Scalars& out, const Ledger& ledger, std::span<const Index> members)
      : out_(out), ledger_(ledger) {
    for (const Index node : members) merge(node);
    for (const Index node : members) fuse(node);
    // Steps are put in batches a window at a time, which keeps their values in the cache.
    constexpr std::size_t window = 1 << 15;
    for (const Index node : members) {
      if (ledger[node].state == State::waiting) steps_.push_back(step_of(node));
      if (steps_.size() == window) write_window();
    }
    write_window();
    out.slots_ = slots_.size();
    for (const Number& each : out.numbers_) ledger[each.node].slot = no_index;
    std::ranges::sort(out.numbers_, {}, &Number::node);  // to be read in one pass over the tape
    for (const Import& each : out.imports) ledger[each.node].slot = no_index;
    for (const Index node : members) {
      if (ledger[node].state == State::scalar)
        ledger[node].place = std::exchange(ledger[node].slot, no_index);
    }
  }

 private:
  const Node& at(Index node) const { return ledger_.nodes[node]; }
  Index input(Index node, std::size_t k) const { return ledger_.original(at(node).inputs()[k]); }
  bool is_one(Index node) const { return at(node).op == &literal_op && at(node).number == 1; }

  void make_alias(Index node, Index original) {
    for (std::size_t k = 0; k < at(node).inputs().size(); ++k) --ledger_[input(node, k)].uses;
    ledger_[original].uses += ledger_[node].uses;
    ledger_[node].state = State::alias;
    ledger_[node].place = original;
  }

  // Drops views, factors of 1, and repeats of a recent node.
  void merge(Index node) {
    const Op& op = *at(node).op;
    if (!op.kernels.scalars_f64) return make_alias(node, input(node, 0));
    const std::size_t inputs = at(node).inputs().size();
    std::size_t hash = std::bit_cast<std::uintptr_t>(&op);
    for (std::size_t k = 0; k < inputs; ++k) {
      if (const Index x = input(node, k); at(x).op == &literal_op) {
        const auto [known, is_new] =
            literals_.try_emplace(std::bit_cast<std::uint64_t>(at(x).number), x);
        if (known->second != x) make_alias(x, known->second);
      }
      hash = (hash + input(node, k)) * 0x9e3779b97f4a7c15;
    }
    for (std::size_t k = 0; k < 2 && op.kernels.algebra == Algebra::product; ++k) {
      if (is_one(input(node, k))) return make_alias(node, input(node, 1 - k));
    }
    Index& other = recent_[(hash >> 32) % recent_.size()];
    bool repeats = other != no_index && at(other).op == &op;
    for (std::size_t k = 0; repeats && k < inputs; ++k) repeats = input(node, k) == input(other, k);
    repeats ? make_alias(node, other) : void(other = node);
  }

  void fuse(Index node) {
    const Algebra algebra = at(node).op->kernels.algebra;
    if (ledger_[node].state != State::waiting) return;
    const auto take = [&](Index term) {
      Ledger::Entry& entry = ledger_[term];
      const bool can = entry.state == State::waiting && entry.uses == 1 &&
                       at(term).op->kernels.algebra == Algebra::product;
      if (can) entry.state = State::fused;
      return can;
    };
    if (algebra != Algebra::sum && algebra != Algebra::difference) return;
    if (!take(input(node, 1)) && algebra == Algebra::sum) take(input(node, 0));
  }

  struct Step {
    const Kernels* kernels;
    Index node, input_count;
    std::array<Index, max_elementwise_inputs> inputs{};
    Index batch = 0;
    std::span<const Index> used() const { return std::span(inputs).first(input_count); }
  };
  using Steps = std::span<const Step*>;

  Step step_of(Index node) const {
    Step step{&at(node).op->kernels, node, static_cast<Index>(at(node).inputs().size())};
    for (std::size_t k = 0; k < step.input_count; ++k) step.inputs[k] = input(node, k);
    for (std::size_t k = 0; k < 2 && step.input_count == 2; ++k) {
      if (const Index product = step.inputs[k]; ledger_[product].state == State::fused) {
        const Op& op = step.kernels->algebra == Algebra::sum ? plus_product_op : minus_product_op;
        step = {&op.kernels, node, 3, {step.inputs[1 - k], input(product, 0), input(product, 1)}};
      }
    }
    return step;
  }

  // Steps that little depends on come last. There they do not break up the chain that feeds them.
  void choose_batches() {
    constexpr Index last_levels = 3;
    std::vector<Step*> early, late;
    for (Step& step : steps_ | std::views::reverse) {
      const Index depending = ledger_[step.node].place;  // the longest run of steps after it
      (depending < last_levels ? late : early).push_back(&step);
      for (const Index x : step.used()) {
        if (ledger_[x].state == State::waiting)
          ledger_[x].place = std::max(ledger_[x].place, depending + 1);
      }
    }
    for (const auto* phase : {&early, &late}) {
      by_op_.clear();
      for (Step* step : *phase | std::views::reverse) choose_batch(*step);
    }
  }

  // A step joins the first batch of its op that comes after those of its inputs.
  void choose_batch(Step& step) {
    Index earliest = 0;
    for (const Index x : step.used()) {
      if (ledger_[x].state == State::waiting) earliest = std::max(earliest, ledger_[x].place + 1);
    }
    auto same = std::ranges::find(by_op_, step.kernels, [](auto& each) { return each.first; });
    if (same == by_op_.end()) same = by_op_.insert(same, {step.kernels, {}});
    std::vector<Index>& batches = same->second;
    if (batches.empty() || batches.back() < earliest) {
      batches.push_back(static_cast<Index>(counts_.size()));
      counts_.push_back(0);
    }
    ledger_[step.node].place = step.batch = *std::ranges::lower_bound(batches, earliest);
    ++counts_[step.batch];
  }

  void write_window() {
    choose_batches();
    std::vector<Index> next(counts_.size());
    std::exclusive_scan(counts_.begin(), counts_.end(), next.begin(), Index{0});
    std::vector<const Step*> order(steps_.size());
    for (const Step& step : steps_) order[next[step.batch]++] = &step;
    for (const Step** first = order.data(); const Index count : counts_)
      write_batch({std::exchange(first, first + count), count});
    steps_.clear(), counts_.clear();
  }

  // Steps that come from one line of a loop have their inputs side by side, if those do too. Such
  // steps are told by the ops of their inputs, and by how far back the near ones lie on the tape.
  void write_batch(Steps steps) {
    constexpr std::size_t fewest = 6, near = 32;  // the first makes up for setting out
    if (steps.size() < fewest) return write_singly(steps);
    std::vector<std::pair<std::size_t, const Step*>> keyed;
    for (const Step* step : steps) {
      std::size_t key = 0;
      for (const Index x : step->used())
        key = key * 1021 + std::bit_cast<std::uintptr_t>(at(x).op) +
              std::min<std::size_t>(step->node - x, near);
      keyed.emplace_back(key, step);
    }
    std::ranges::sort(keyed);
    std::vector<const Step*> alike, others;
    for (std::size_t i = 0; i < keyed.size(); ++i) {
      alike.push_back(keyed[i].second);
      if (i + 1 < keyed.size() && keyed[i + 1].first == keyed[i].first) continue;
      alike.size() < fewest ? others.append_range(alike) : write_row(alike);
      alike.clear();
    }
    std::ranges::sort(others);
    if (others.empty()) return;
    others.size() < fewest || steps[0]->kernels->is_cheap ? write_singly(others)
                                                          : write_row(others);
  }

  // A result takes the slot that was last given up.
  void write_singly(Steps steps) {
    const bool follows = steps.size() == 1 && steps[0]->inputs[0] == latest_;
    for (const Step* step : steps) {
      const std::size_t result = out_.places_.push_back(0);
      for (const Index x : step->used()) out_.places_.push_back(slot_of(x));
      release_inputs(*step);
      settle(*step, out_.places_[result] = slots_.take());
    }
    add_batch({.one_by_one = steps[0]->kernels->scalars(out_.dtype_),
               .count = static_cast<Index>(steps.size()),
               .inputs = static_cast<std::uint8_t>(steps[0]->input_count)},
              follows);
  }

  void write_row(Steps steps) {
    // A sweep meets a loop's values last first.
    const Step &a = *steps[steps.size() / 2 - 1], &b = *steps[steps.size() / 2];
    int rise = 0;
    for (std::size_t k = 0; k < steps[0]->input_count; ++k) {
      const Index from = ledger_[a.inputs[k]].slot, to = ledger_[b.inputs[k]].slot;
      rise += (to == from + 1) - (from == to + 1);
    }
    if (rise < 0) std::ranges::reverse(steps);
    for (std::size_t k = 0; k < steps[0]->input_count; ++k) {
      for (const Step* step : steps) slot_of(step->inputs[k]);
    }
    const Index row = slots_.take_row(static_cast<Index>(steps.size()));
    for (std::size_t i = 0; i < steps.size(); i += widest)
      write_vectors(steps.subspan(i, std::min(widest, steps.size() - i)),
                    row + static_cast<Index>(i));
    for (Index slot = row; const Step* step : steps) release_inputs(*step), settle(*step, slot++);
    latest_ = no_index;
  }

  // An input whose numbers are one and the same, or lie side by side, needs only one place.
  void write_vectors(Steps steps, Index result) {
    Batch batch{.on_vectors = vector_kernel(*steps[0]),
                .count = static_cast<Index>(round_up(steps.size(), lanes_)),
                .inputs = static_cast<std::uint8_t>(steps[0]->input_count)};
    out_.places_.push_back(result);
    for (std::size_t k = 0; k < steps[0]->input_count; ++k) {
      const auto slot = [&](const Step* step) { return ledger_[step->inputs[k]].slot; };
      const auto rises_by = [&](Index gap) {
        const auto breaks = [=](Index a, Index b) { return b != a + gap; };
        return std::ranges::adjacent_find(steps, breaks, slot) == steps.end();
      };
      const auto bit = static_cast<std::uint8_t>(1U << k);
      if (!rises_by(1)) (rises_by(0) ? batch.repeated : batch.scattered) |= bit;
      for (std::size_t j = 0; j < (batch.scattered & bit ? batch.count : 1); ++j)
        out_.places_.push_back(slot(steps[j < steps.size() ? j : 0]));
    }
    out_.batches_.push_back(batch);
  }

  auto vector_kernel(const Step& step) const -> void (*)(const Call&) {
    std::array<View, max_elementwise_inputs> views;
    views.fill(View::of(nullptr, {widest}, out_.dtype_));
    Call call{.in = {views.data(), step.input_count}, .out = views[0]};
    step.kernels->prepare(call, out_.dtype_);
    return call.kernel;
  }

  // Steps that run one by one may depend on each other, so such batches of one op are joined. If
  // several in a row each take the result of the one before, they become a chain.
  void add_batch(Batch batch, bool follows) {
    constexpr std::uint32_t shortest_chain = 4;
    std::vector<Batch>& all = out_.batches_;
    const bool joins = !all.empty() && all.back().one_by_one == batch.one_by_one &&
                       (follows || !all.back().is_chain);
    chained_ = joins && follows ? chained_ + 1 : 0;
    if (!joins) return all.push_back(batch);
    all.back().count += batch.count;
    if (chained_ != shortest_chain) return;
    all.back().count -= batch.count = chained_;
    batch.is_chain = true;
    all.push_back(batch);
  }

  // What comes from outside keeps a slot of its own.
  Index slot_of(Index x) {
    Index& slot = ledger_[x].slot;
    if (slot != no_index) return slot;
    slot = slots_.take_new();
    at(x).inputs().empty() && at(x).is_small() ? out_.numbers_.push_back({slot, x})
                                               : out_.imports.push_back({slot, x});
    return slot;
  }
  void release_inputs(const Step& step) {
    for (const Index x : step.used()) {
      Ledger::Entry& entry = ledger_[x];
      if (--entry.uses == 0 && entry.state == State::scalar && entry.place == no_index)
        slots_.give_back(entry.slot);
    }
  }
  void settle(const Step& step, Index slot) {
    ledger_[step.node] = {ledger_[step.node].uses, no_index, slot, State::scalar};
    latest_ = step.node;
  }

  Scalars& out_;
  const Ledger& ledger_;
  const Index lanes_ = static_cast<Index>(vector_bytes / size_of(out_.dtype_));
  Slots slots_{lanes_};
  std::unordered_map<std::uint64_t, Index> literals_;
  std::vector<Index> recent_ = std::vector(1024, no_index);
  Index latest_ = no_index;    // the node whose step was written last
  std::uint32_t chained_ = 0;  // how many steps before it each led to the next
  std::vector<Step> steps_;
  std::vector<Index> counts_;  // of the steps in each batch of this window
  std::vector<std::pair<const Kernels*, std::vector<Index>>> by_op_;
};

Scalars::Scalars(const Ledger& ledger, std::span<const Index> members, Dtype dtype)
    : dtype_(dtype) {
  const Compiler compiler(*this, ledger, members);
}

}  // namespace tapegrad::plan
