// Most of a training step treats each row of the batch alone, and most of an update each row of a
// weight. Such values are computed tile by tile, a whole chain at a time, so that intermediate
// results stay in the cache and threads can share the tiles.
//
// Each value gets a stage: even stages run once, odd stages are loops. A value joins its inputs'
// loop if it needs only their current tile, and otherwise waits for a later stage.
#include <algorithm>
#include <map>

#include <tapegrad/core/plan/graph.hpp>

namespace tapegrad::plan {
namespace {

constexpr std::size_t fewest_rows = 4, largest_constant = 4096;

bool is_tiny(const Value& value) { return value.shape.size() <= 256; }

Split natural_split(const Value& value) {
  const Op& op = *value.op;
  if (sums_over_rows(value)) return Split::summed;
  if (&op == &tensor_op || &op == &reshape_op ||
      works_by_rows(op.kind, op.kernels, value.settings, value.shape, value.inputs))
    return Split::rows;
  return op.kind == Kind::reduction && op.kernels.algebra == Algebra::sum ? Split::summed
                                                                          : Split::whole;
}

// Whether the value reads an input by tiles of its first axis, and not of its columns.
bool reads_rows(const Value& value, std::size_t i) {
  return reads_tile(value, i) && !(value.is_transposed() && value.split == Split::rows && i == 0);
}

// A loop takes the same share of every value. So [16, 64, 32] and its reshape to [1024, 32] can be
// in one loop of 16 rows, of which each is 64 rows of the second.
void choose_split(const Graph& graph, Value& value) {
  const Split split = natural_split(value);
  const Shape& shape = split == Split::summed ? value.inputs[0].shape : value.shape;
  const auto is_empty = [](const Operand& x) { return x.shape.size() == 0; };
  // Each input of a value in a loop is looked up among all the others.
  if (split == Split::whole || shape.rank() == 0 || value.inputs.size() > 256) return;
  if (value.shape.size() == 0 || std::ranges::any_of(value.inputs, is_empty)) return;
  if (split == Split::summed && value.home) return;
  value.split = split;
  std::size_t extent = shape[0], rows = shape.rank() > 2 ? shape.rows() : extent;
  bool is_stack = shape.rank() > 2;
  if (value.op == &reshape_op) {
    const Shape& from = value.inputs[0].shape;
    extent = from.rank() == 0 ? 1 : std::gcd(extent, from[0]);
    is_stack = is_stack || from.rank() > 2 || extent != shape[0] || extent != from[0];
  }
  for (std::size_t i = 0; i < value.inputs.size(); ++i) {
    const Value& x = graph[value.inputs[i].value];
    if (!x.is_stack || x.split != Split::rows || !reads_rows(value, i) || extent % x.extent != 0)
      continue;
    if (!is_stack && extent == x.extent) continue;
    extent = x.extent, is_stack = true, rows = fewest_rows;
  }
  if (extent < 2 || rows < fewest_rows) return void(value.split = Split::whole);
  value.extent = static_cast<std::uint32_t>(extent);
  value.is_stack = is_stack;
}

// Whether `later`, which has to follow `earlier`, can do so tile by tile in one loop.
bool can_share_loop(const Graph& graph, Id earlier, Id later) {
  const Value &a = graph[earlier], &b = graph[later];
  if (a.split == Split::whole || a.extent != b.extent || a.is_stack != b.is_stack) return false;
  const auto by_rows = [&](const Value& value, std::size_t i) {
    const Operand& x = value.inputs[i];
    return reads_rows(value, i) && x.shape.size() == graph[x.value].shape.size();
  };
  for (std::size_t i = 0; i < b.inputs.size(); ++i) {
    if (b.inputs[i].value == earlier && !(a.split == Split::rows && by_rows(b, i))) return false;
  }
  for (std::size_t i = 0; i < a.inputs.size(); ++i) {  // b may overwrite what a reads
    if (b.home && graph[a.inputs[i].value].home == b.home && !by_rows(a, i)) return false;
  }
  return true;
}

// The fewest stages from one value to another that follows it.
std::size_t distance(const Graph& graph, Id earlier, Id later) {
  const bool first_loops = graph[earlier].split != Split::whole;
  const bool second_loops = graph[later].split != Split::whole;
  if (first_loops != second_loops) return 1;
  return !first_loops || can_share_loop(graph, earlier, later) ? 0 : 2;
}

// Outside loops, a tiny step runs as soon as it can, so that the processor finds independent work
// beside a long chain; larger ones keep the tape's order, which is kinder to the cache. Results
// that nothing waits for come last.
void order_steps(const Graph& graph, std::vector<Id>& steps,
                 std::vector<std::uint32_t>& waiting_for) {
  const bool all_tiny = std::ranges::all_of(steps, [&](Id id) { return is_tiny(graph[id]); });
  std::multimap<std::pair<bool, Id>, Id> ready;
  const auto make_ready = [&](Id id) {
    ready.insert({{graph.after(id).empty() && !graph[id].home, all_tiny ? 0 : id}, id});
  };
  const auto is_here = [&, block = graph[steps[0]].block](Id id) {
    return graph[id].block == block && !graph[id].is_given();
  };
  for (const Id id : steps) {
    waiting_for[id] = static_cast<std::uint32_t>(std::ranges::count_if(graph.before(id), is_here));
    if (waiting_for[id] == 0) make_ready(id);
  }
  for (Id& step : steps) {
    step = ready.extract(ready.begin()).mapped();
    for (const Id later : graph.after(step)) {
      if (is_here(later) && --waiting_for[later] == 0) make_ready(later);
    }
  }
}

}  // namespace

bool sums_over_rows(const Value& product) {
  if (!product.is_transposed() || product.inputs.size() > 2) return false;
  const std::size_t depth = product.inputs[0].shape[0], m = product.shape[0], n = product.shape[1];
  return depth >= 32 && 4 * m * n <= depth * (m + n);
}

bool reads_tile(const Value& value, std::size_t input) {
  if (value.split != Split::rows) return value.split == Split::summed;
  if (value.op->kind == Kind::matmul && value.shape.rank() == 2 && input < 2) return input == 0;
  return value.op == &reshape_op || shares_first_axis(value.inputs[input].shape, value.shape);
}

void schedule(Graph& graph) {
  const bool has_loops = !std::ranges::all_of(graph.values, is_tiny);
  std::vector<std::size_t> stage(graph.size());
  std::vector<bool> floating(graph.size());  // cheap, and made of leaves alone
  std::size_t after_failures = 0;            // a step that throws must find the weights unchanged
  for (Id id = 0; id < graph.size(); ++id) {
    Value& value = graph[id];
    const auto all_inputs = [&](auto test) {
      return std::ranges::all_of(value.inputs, [&](const Operand& x) { return test(x.value); });
    };
    value.constant = !value.home && value.op != &tensor_op && !value.can_fail() &&
                     value.shape.size() <= largest_constant &&
                     all_inputs([&](Id x) { return graph[x].constant; });
    if (has_loops && !value.constant) choose_split(graph, value);
    const bool loops = value.split != Split::whole;
    const bool cheap = value.op->kind == Kind::elementwise || value.op->kind == Kind::leaf ||
                       value.op == &broadcast_op;
    floating[id] = cheap && !value.home &&
                   all_inputs([&](Id x) { return floating[x] || graph[x].split == Split::whole; });

    if (value.home && !value.is_given()) stage[id] = after_failures;
    stage[id] |= loops;
    for (const auto earlier : graph.before(id)) {
      stage[id] = std::max(stage[id], stage[earlier] + distance(graph, earlier, id));
    }
    if (value.can_fail()) after_failures = std::max(after_failures, (stage[id] | 1) + 1);
  }

  // Floating values move on to the loop of their first user, so that they need not be stored.
  for (Id id = graph.size(); id-- > 0;) {
    if (!floating[id] || graph[id].split != Split::rows || graph.after(id).empty()) continue;
    stage[id] = SIZE_MAX;
    for (const auto later : graph.after(id)) {
      stage[id] = std::min(stage[id], stage[later] - distance(graph, id, later));
    }
  }

  graph.blocks.resize(1);
  std::map<std::tuple<std::size_t, std::size_t, bool>, std::vector<Id>> groups;
  for (Id id = 0; id < graph.size(); ++id) {
    if (graph[id].is_given()) continue;
    (graph[id].constant ? graph.blocks[0].steps
                        : groups[{stage[id], graph[id].extent, graph[id].is_stack}])
        .push_back(id);
  }
  for (auto& [key, steps] : groups) graph.blocks.push_back({std::move(steps), std::get<1>(key)});
  for (std::uint32_t i = 0; i < graph.blocks.size(); ++i) {
    for (const Id id : graph.blocks[i].steps) graph[id].block = i;
  }
  std::vector<std::uint32_t> waiting_for(graph.size());
  for (Block& block : graph.blocks) {
    if (block.extent == 0 && !block.steps.empty()) order_steps(graph, block.steps, waiting_for);
  }
}

}  // namespace tapegrad::plan
