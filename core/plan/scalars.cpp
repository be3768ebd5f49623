#include <algorithm>
#include <bit>
#include <unordered_map>

#include <tapegrad/core/plan/products.hpp>
#include <tapegrad/core/plan/scalars.hpp>

namespace tapegrad::plan {
namespace {

using State = Ledger::State;

// Gathers independent steps side by side, for the op's ordinary kernel.
template <class T>
void run_on_vectors(const Kernels& kernels, T* array, const Index* places, std::size_t inputs,
                    std::size_t count) {
  constexpr std::size_t width = 128;
  T rows[max_elementwise_inputs + 1][width];
  View views[max_elementwise_inputs + 1];
  for (std::size_t n = 0; count > 0; count -= n, places += n * (inputs + 1)) {
    n = std::min(count, width);
    const std::size_t padded = in_whole_vectors(n * sizeof(T)) / sizeof(T);
    for (std::size_t k = 0; k <= inputs; ++k) views[k] = View::of(rows[k], {padded}, dtype_of<T>);
    for (std::size_t k = 1; k <= inputs; ++k) {
      for (std::size_t j = 0; j < n; ++j) rows[k][j] = array[places[j * (inputs + 1) + k]];
      std::fill(rows[k] + n, rows[k] + padded, rows[k][0]);
    }
    Call call{.in = {views + 1, inputs}, .out = views[0]};
    kernels.prepare(call, dtype_of<T>);
    call();
    for (std::size_t j = 0; j < n; ++j) array[places[j * (inputs + 1)]] = rows[0][j];
  }
}

}  // namespace

class Scalars::Compiler {
 public:
  Compiler(Scalars& out, const Ledger& ledger, std::span<const Index> members)
      : out_(out), ledger_(ledger) {
    for (const Index node : members) merge(node);
    for (const Index node : members) fuse(node);
    // Steps are put in batches a window at a time, which keeps their values in the cache.
    constexpr std::size_t window = 4096;
    for (const Index node : members) {
      if (ledger[node].state == State::waiting) add_step(node);
      if (steps_.size() == window) write_window();
    }
    write_window();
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
    Index node, batch;
    std::array<Index, max_elementwise_inputs> inputs;
  };
  struct Group {
    const Kernels* kernels;
    std::uint32_t inputs, count = 0;
  };

  // A step joins the first batch of its op that comes after those of its inputs.
  void add_step(Index node) {
    Step& step = steps_.emplace_back(Step{node, 0, {}});
    Group group{&at(node).op->kernels, static_cast<std::uint32_t>(at(node).inputs().size())};
    for (std::size_t k = 0; k < group.inputs; ++k) step.inputs[k] = input(node, k);
    for (std::size_t k = 0; k < 2 && group.inputs == 2; ++k) {
      if (const Index product = step.inputs[k]; ledger_[product].state == State::fused) {
        step.inputs = {step.inputs[1 - k], input(product, 0), input(product, 1)};
        const bool adds = group.kernels->algebra == Algebra::sum;
        group = {adds ? &plus_product_op.kernels : &minus_product_op.kernels, 3};
      }
    }
    Index earliest = 0;
    for (const Index x : std::span(step.inputs).first(group.inputs)) {
      if (ledger_[x].state == State::waiting) earliest = std::max(earliest, ledger_[x].place + 1);
    }
    auto same = std::ranges::find(by_op_, group.kernels, [](auto& each) { return each.first; });
    if (same == by_op_.end()) same = by_op_.insert(same, {group.kernels, {}});
    std::vector<Index>& batches = same->second;
    if (batches.empty() || batches.back() < earliest) {
      batches.push_back(static_cast<Index>(groups_.size()));
      groups_.push_back(group);
    }
    ledger_[node].place = step.batch = *std::ranges::lower_bound(batches, earliest);
    ++groups_[step.batch].count;
  }

  void write_window() {
    std::vector<Index> next(groups_.size()), order(steps_.size());
    for (std::size_t i = 1; i < next.size(); ++i) next[i] = next[i - 1] + groups_[i - 1].count;
    for (Index i = 0; i < steps_.size(); ++i) order[next[steps_[i].batch]++] = i;
    for (const Index* step = order.data(); const auto& [kernels, inputs, count] : groups_) {
      const bool follows = count == 1 && steps_[*step].inputs[0] == latest_;
      for (const Index* end = step + count; step != end; ++step) write(steps_[*step], inputs);
      add_batch(
          {kernels->scalars(out_.dtype_), count >= 6 && !kernels->is_cheap ? kernels : nullptr,
           count, static_cast<std::uint8_t>(inputs), false},
          follows);
    }
    steps_.clear(), groups_.clear(), by_op_.clear();
  }

  // Steps that run one by one may depend on each other, so such batches of one op are joined. If
  // several in a row each take the result of the one before, they become a chain.
  void add_batch(const Batch& batch, bool follows) {
    constexpr std::uint32_t shortest_chain = 4;
    std::vector<Batch>& all = out_.batches_;
    const bool joins = !all.empty() && all.back().kernel == batch.kernel &&
                       !all.back().on_vectors && !batch.on_vectors &&
                       (follows || !all.back().is_chain);
    chained_ = joins && follows ? chained_ + 1 : 0;
    if (!joins) return all.push_back(batch);
    all.back().count += batch.count;
    if (chained_ != shortest_chain) return;
    all.back().count -= chained_;
    all.push_back({batch.kernel, nullptr, chained_, batch.inputs, true});
  }

  // A result takes the slot that was last given up. What comes from outside keeps its own.
  void write(const Step& step, std::size_t inputs) {
    const std::size_t result = out_.places_.push_back(0);
    for (const Index x : std::span(step.inputs).first(inputs)) {
      Ledger::Entry& entry = ledger_[x];
      if (entry.slot == no_index) {
        entry.slot = out_.slots_++;
        at(x).inputs().empty() && at(x).is_small() ? out_.numbers_.push_back({entry.slot, x})
                                                   : out_.imports.push_back({entry.slot, x});
      }
      out_.places_.push_back(entry.slot);
      if (--entry.uses == 0 && entry.state == State::scalar && entry.place == no_index)
        free_.push_back(entry.slot);
    }
    if (free_.empty()) free_.push_back(out_.slots_++);
    ledger_[step.node] = {ledger_[step.node].uses, no_index, free_.back(), State::scalar};
    out_.places_[result] = free_.back();
    free_.pop_back();
    latest_ = step.node;
  }

  Scalars& out_;
  const Ledger& ledger_;
  std::unordered_map<std::uint64_t, Index> literals_;
  std::vector<Index> recent_ = std::vector(1024, no_index), free_;
  Index latest_ = no_index;    // the node whose step was written last
  std::uint32_t chained_ = 0;  // how many steps before it each led to the next
  std::vector<Step> steps_;
  std::vector<Group> groups_;
  std::vector<std::pair<const Kernels*, std::vector<Index>>> by_op_;
};

Scalars::Scalars(const Ledger& ledger, std::span<const Index> members, Dtype dtype)
    : dtype_(dtype) {
  const Compiler compiler(*this, ledger, members);
}

bool Scalars::take_numbers(const Node* nodes, std::byte* array) const {
  return with_type(dtype_, [&]<class T>(T) {
    bool changed = false;
    for (const auto [slot, node] : numbers_) {
      const auto number = static_cast<T>(nodes[node].number);
      if (std::memcmp(array + slot * sizeof(T), &number, sizeof(T)) == 0) continue;  // NOLINT
      std::memcpy(array + slot * sizeof(T), &number, sizeof(T));
      changed = true;
    }
    return changed;
  });
}

template <class T>
void Scalars::run(const Call& call) const {
  T* const array = call.out.as<T>();
  for (const Import& each : imports) array[each.slot] = call.in[each.input].as<T>()[each.offset];
  const Index* places = places_.data();
  for (const auto& [kernel, on_vectors, count, inputs, is_chain] : batches_) {
    on_vectors ? run_on_vectors(*on_vectors, array, places, inputs, count)
               : kernel(array, places, count, is_chain);
    places += std::size_t{count} * (inputs + 1U);
  }
}

constinit const Op scalars_op{
    "scalars", Kind::opaque, nullptr, {.prepare = [](Call& call, Dtype dtype) {
      with_type(dtype, [&]<class T>(T) {
        call.kernel = [](const Call& c) { c.settings.as<Stretch>().scalars->run<T>(c); };
      });
    }}};

}  // namespace tapegrad::plan
