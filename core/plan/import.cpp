#include <map>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/core/plan/graph.hpp>

namespace tapegrad::plan {
namespace {

class Importer {
  using State = Ledger::State;

 public:
  Importer(Graph& graph, const Recording& tape, std::span<const Var> results)
      : graph_(graph), tape_(tape), known_(64, Hash{graph}, Equal{graph}, &memory_) {
    ledger_.nodes = {tape.nodes.data(), tape.nodes.size()};
    ledger_.entries.resize(tape.nodes.size());
    std::fill_n(ledger_.entries.data(), tape.nodes.size(), Ledger::Entry{});
    for (const Var result : results) ++ledger_[result.index()].uses;
    for (const Sources::Read& read : tape.sources.reads) {
      if (read.assigned != no_index) ++ledger_[read.assigned].uses;
    }
    for (auto i = static_cast<Index>(tape.nodes.size()); i-- > 0;) {
      if (ledger_[i].uses == 0) continue;
      for (const Index input : tape.nodes[i].inputs()) ++ledger_[input].uses;
    }
    for (Index i = 0; i < tape.nodes.size(); ++i) {
      if (ledger_[i].uses > 0) take(i);
    }
    end_stretch();
  }

  // A parameter's memory may be overwritten before results are read, so they get a copy.
  Operand lasting(Index node) {
    const Operand operand = operand_of(node);
    return graph_[operand.value].home ? copy_of(operand, node) : operand;
  }

 private:
  struct Hash {
    const Graph& graph;
    std::size_t operator()(Id id) const {
      const Value& v = graph[id];
      // Linear in the last input, so that neighbours on the tape are neighbours in the table.
      std::size_t hash = std::hash<const Op*>{}(v.op) + v.settings.words[0] + 31 * v.shape.size();
      for (const Operand& input : v.inputs) hash = hash * 1'000'003 + input.value + input.offset;
      return hash;
    }
  };
  struct Equal {
    const Graph& graph;
    bool operator()(Id first, Id second) const {
      const Value &a = graph[first], &b = graph[second];
      return a.op == b.op && a.shape == b.shape && a.inputs == b.inputs && a.settings == b.settings;
    }
  };

  Operand copy_of(const Operand& operand, std::uint32_t node) {
    return graph_.add({.op = &copy_op, .shape = operand.shape, .inputs = {operand}, .node = node});
  }

  // Scalar steps wait until something else needs one of them. Numbers wait until they are used.
  void take(Index index) {
    const Node& node = tape_.nodes[index];
    if (node.operands[0] == no_index) return;
    const Kernels& kernels = node.op->kernels;
    const auto waits = [&](Index input) { return ledger_[input].state == State::waiting; };
    const bool is_single = graph_.batches_scalars && node.shape().size() == 1;
    if (is_single && (kernels.scalars_f64 || (kernels.is_view && waits(node.inputs()[0])))) {
      ledger_[index].state = State::waiting;
      waiting_.push_back(index);
      return;
    }
    if (std::ranges::any_of(node.inputs(), waits)) end_stretch();
    keep(index, translate(index));
  }

  void end_stretch() {
    constexpr std::size_t shortest = 16;
    const std::span members(waiting_.data(), waiting_.size());
    waiting_.resize(0);
    if (members.size() < shortest) {
      for (const Index index : members) keep(index, translate(index));
      return;
    }
    Scalars& scalars = graph_.scalars.emplace_back(ledger_, members, graph_.dtype);
    Value value{.op = &scalars_op, .shape = {scalars.size()}, .settings = Stretch{&scalars}};
    std::unordered_map<Id, Index> inputs;
    for (Scalars::Import& each : scalars.imports) {
      const Operand from = operand_of(each.node);
      const auto [input, is_new] = inputs.try_emplace(from.value, inputs.size());
      if (is_new) value.inputs.push_back({from.value, graph_[from.value].shape});
      each.input = input->second, each.offset = from.offset;
    }
    stretches_.emplace(members.back(), graph_.add(value).value);
    require_room(scalars.bytes());
  }

  void keep(Index node, const Operand& operand) {
    ledger_[node].state = State::operand;
    ledger_[node].place = static_cast<Index>(operands_.push_back(operand));
  }

  Operand operand_of(Index given) {
    const Index node = ledger_.original(given);
    if (ledger_[node].state == State::untouched) keep(node, translate(node));
    const Index place = ledger_[node].place;
    Operand operand = ledger_[node].state == State::operand
                          ? operands_[place]
                          : Operand{stretches_.lower_bound(node)->second, {}, place};
    operand.shape = tape_.nodes[given].shape();
    return operand;
  }

  void require_room(std::size_t more) {
    detail::require_within_memory_limit((bytes_ += more) + ledger_.entries.capacity_bytes());
  }

  Operand translate(Index index) {
    const Node& node = tape_.nodes[index];
    Value value{.op = node.op, .shape = node.shape(), .settings = node.settings(), .node = index};
    for (const Index input : node.inputs()) value.inputs.push_back(operand_of(input));

    if (node.op == &parameter_op) {
      value.home = tape_.sources.reads[value.source()].parameter.get();
      const Operand stored = graph_.add(value);
      return value.home->dtype == graph_.dtype ? stored : copy_of(stored, index);
    }
    if (node.op == &number_op) return graph_.add(value);
    if (node.op == &literal_op) value.settings = node.number;
    return added(value);
  }

  Operand added(Value value) {
    if (const std::optional<Operand> same = without_work(value)) return *same;

    require_room(2 * sizeof(Value) + sizeof(Call));
    const auto [known, is_new] = known_.insert(graph_.add(value).value);
    if (!is_new) graph_.values.pop_back();
    return {*known, value.shape};
  }

  // The value that the operand is all of, if `accept` takes its op.
  template <class Accept>
  const Value* source(const Operand& operand, Accept accept) const {
    const Value& value = graph_[operand.value];
    return value.shape == operand.shape && accept(*value.op) ? &value : nullptr;
  }

  // Returns an existing operand that equals the value, or else makes the value cheaper.
  std::optional<Operand> without_work(Value& value) const {
    const Op& op = *value.op;
    if (value.inputs.empty()) return {};
    const Operand first = value.inputs[0];
    if (op.kernels.is_view && op.kernels.is_view(first.shape, value.shape, graph_.dtype)) {
      const bool is_part = op.kernels.algebra == Algebra::part;
      return Operand{first.value, value.shape,
                     first.offset + (is_part ? value.settings.as<Part>().offset : 0)};
    }
    if (op.kernels.algebra == Algebra::slice && value.shape.size() == 1) {
      const auto range = value.settings.as<SliceRange>();
      const std::size_t slot = Shape::max_rank - first.shape.rank() + range.axis;
      const std::size_t step = View::of(nullptr, first.shape, graph_.dtype).strides()[slot];
      return Operand{first.value, value.shape,
                     first.offset + static_cast<std::uint32_t>(range.start * step)};
    }
    if (const Value* inner = is_transpose(op) ? source(first, is_transpose) : nullptr) {
      return inner->inputs[0];
    }
    if (op.kind == Kind::elementwise) skip_broadcasts(value);
    if (op.kernels.algebra == Algebra::product) {
      for (const std::size_t i : {0, 1}) {
        const Value& factor = graph_[value.inputs[i].value];
        const Operand& other = value.inputs[1 - i];
        if (factor.op == &literal_op && factor.settings.as<double>() == 1 &&
            other.shape == value.shape) {
          return other;
        }
      }
    }
    if (op.kind == Kind::matmul) read_factors_in_place(value);
    return {};
  }

  static bool is_transpose(const Op& op) { return op.kind == Kind::transpose; }
  static bool is_broadcast(const Op& op) { return &op == &broadcast_op; }

  // The kernels read a factor that is transposed, or the same for a whole batch, without a copy.
  // Exported code can do so only for the first of two matrices.
  void read_factors_in_place(Value& product) const {
    Operand &a = product.inputs[0], &b = product.inputs[1];
    const bool is_batch = product.shape.rank() > 2;
    if (is_batch && graph_.is_dense) return;
    const Shape& stored = graph_[a.value].shape;
    const Value *first = source(a, is_transpose), *second = source(b, is_transpose);
    if (!is_batch && a.shape[0] == 1 && a.shape[1] > 1 && stored == Shape{a.shape[1], 1}) {
      a = {a.value, stored}, product.settings = Factors{true, false};
    } else if (first && can_read_first_transposed(product.shape)) {
      a = first->inputs[0], product.settings = Factors{true, false};
    } else if (second && !graph_.is_dense) {
      // Many tiles of rows had better share one copy, unless they would each pack it anyway.
      const std::size_t most_rows = b.shape.size() > 8192 ? 256 : 31;
      if (is_batch || a.shape[0] <= most_rows)
        b = second->inputs[0], product.settings = Factors{false, true};
    }
    for (Operand& factor : product.inputs) {
      const Value* repeated = is_batch ? source(factor, is_broadcast) : nullptr;
      if (repeated &&
          repeated->inputs[0].shape == Shape{factor.shape.aligned(2), factor.shape.cols()})
        factor = repeated->inputs[0];
    }
  }

  // Elementwise kernels stretch their inputs themselves, if another input has the full shape.
  void skip_broadcasts(Value& value) const {
    if (value.op->kernels.needs_one_shape) return;
    for (Operand& input : value.inputs) {
      const Value* stretched = source(input, is_broadcast);
      if (!stretched || !kernels_can_broadcast(stretched->inputs[0].shape, value.shape)) continue;
      const auto is_full = [&](const Operand& x) { return &x != &input && x.shape == value.shape; };
      if (std::ranges::any_of(value.inputs, is_full)) input = stretched->inputs[0];
    }
  }

  Graph& graph_;
  const Recording& tape_;
  Ledger ledger_;
  Buffer<Operand> operands_;
  Buffer<Index> waiting_;
  std::map<Index, Id> stretches_;  // by their last nodes
  std::size_t bytes_ = 0;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_set<Id, Hash, Equal> known_;
};

}  // namespace

void import_tape(Graph& graph, const Recording& tape, std::span<const Var> results) {
  // A float64 parameter would lose its last digits, and any small step, to float32 arithmetic.
  const auto needs_f64 = [](const Sources::Read& read) {
    return read.assigned != no_index && read.parameter->dtype == f64;
  };
  graph.dtype = std::ranges::any_of(tape.sources.reads, needs_f64) ? f64 : tape.dtype;
  Importer importer(graph, tape, results);
  for (const Var result : results) graph.results.push_back(importer.lasting(result.index()));
  // Of several assignments to a parameter, the last counts.
  std::unordered_map<const ParameterState*, const Sources::Read*> last;
  for (const Sources::Read& read : tape.sources.reads) {
    if (read.assigned != no_index) last[read.parameter.get()] = &read;
  }
  for (const Sources::Read& read : tape.sources.reads) {
    if (last[read.parameter.get()] == &read)
      graph.updates.push_back({read.parameter.get(), importer.lasting(read.assigned)});
  }
  graph.connect();
}

}  // namespace tapegrad::plan
