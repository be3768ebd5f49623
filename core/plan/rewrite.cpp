// The passes that change which values exist.
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/reverse_graph.hpp>

#include <tapegrad/core/plan/graph.hpp>

namespace tapegrad::plan {

constinit const Op copy_op{"copy", Kind::layout, nullptr, {}};

Operand Graph::add(Value value) {
  const auto id = static_cast<Id>(add_vertex(dag));
  for (const Operand& input : value.inputs) add_edge(input.value, id, dag);
  dag[id] = std::move(value);
  return {id, dag[id].shape};
}

std::vector<bool> Graph::kept() const {
  std::vector<bool> marks(size());
  for (const Operand& result : results) marks[result.value] = true;
  for (const Update& update : updates) marks[update.value.value] = true;
  return marks;
}

void remove_dead_code(Graph& graph) {
  std::vector<boost::default_color_type> colours(graph.size(), boost::white_color);
  const std::vector<bool> kept = graph.kept();
  std::vector<Dag::vertex_descriptor> roots;
  for (Id id = 0; id < graph.size(); ++id) {
    if (kept[id]) roots.push_back(id);
  }
  boost::queue<Dag::vertex_descriptor> queue;
  breadth_first_visit(boost::make_reverse_graph(graph.dag), roots.begin(), roots.end(), queue,
                      boost::default_bfs_visitor(), colours.data());

  std::vector<Value> live;
  live.reserve(graph.size());
  std::vector<Id> new_id(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    if (colours[id] == boost::white_color) continue;
    new_id[id] = static_cast<Id>(live.size());
    live.push_back(std::move(graph[id]));
  }
  graph.dag.clear();
  for (Value& value : live) {
    for (Operand& input : value.inputs) input.value = new_id[input.value];
    graph.add(std::move(value));
  }
  for (Operand& result : graph.results) result.value = new_id[result.value];
  for (Graph::Update& update : graph.updates) update.value.value = new_id[update.value.value];
}

void fuse_products(Graph& graph) {
  const std::vector<bool> kept = graph.kept();
  for (Id id = 0; id < graph.size(); ++id) {
    Value& value = graph[id];
    const bool scaled = value.op->kernels.algebra == Algebra::product_sum;
    const bool adds =
        value.op->kernels.algebra == Algebra::sum && value.op->kind == Kind::elementwise;
    if (!scaled && !adds) continue;
    for (const std::size_t i : {0, 1}) {
      const Operand used = value.inputs[i], other = value.inputs[1 - i];
      const Operand addend = scaled ? value.inputs[2] : other;
      const Value& product = graph[used.value];
      const bool is_plain_product = product.op->kind == Kind::matmul &&
                                    product.inputs.size() == 2 && product.shape.rank() == 2 &&
                                    !sums_over_rows(product);
      if (!is_plain_product) continue;
      const bool fits = product.shape == value.shape && used.shape == value.shape &&
                        value.shape.cols() > 1 && product.inputs[1].shape.size() > 0 && addend.shape.cols() == value.shape.cols() &&
                        (!scaled || other.shape.size() == 1);
      if (!fits || kept[used.value] ||
          out_degree(used.value, graph.dag) != 1) {
        continue;
      }
      value.op = product.op;
      value.attributes = product.attributes;
      value.inputs = {product.inputs[0], product.inputs[1], addend};
      if (scaled) value.inputs.push_back(other);
      remove_edge(used.value, id, graph.dag);
      for (const Operand& factor : product.inputs) add_edge(factor.value, id, graph.dag);
      break;
    }
  }
}

namespace {

// Whether the value can be written over `old`: it reads each element just before it writes it.
bool can_overwrite(const Value& value, Id old) {
  for (std::size_t i = 0; i < value.inputs.size(); ++i) {
    const Operand& input = value.inputs[i];
    const bool in_step =
        value.op->kind == Kind::elementwise || (value.op->kind == Kind::matmul && i == 2);
    if (input.value == old && !(in_step && input.shape.size() == value.shape.size())) return false;
  }
  return true;
}

}  // namespace

void order_updates(Graph& graph) {
  std::unordered_map<const ParameterState*, Id> old_values;
  for (Id id = 0; id < graph.size(); ++id) {
    if (graph[id].home) old_values[graph[id].home] = id;
  }
  for (Graph::Update& update : graph.updates) {
    std::vector<Id> readers;
    Id writer = update.value.value;
    const Value& value = graph[writer];
    bool in_place = value.op->kind != Kind::leaf && value.op != &copy_op && !value.home &&
                    update.parameter->dtype == graph.dtype &&
                    same_layout(value.shape, update.value.shape, graph.dtype);
    if (const auto old = old_values.find(update.parameter); old != old_values.end()) {
      for (const auto reader : graph.after(old->second)) readers.push_back(static_cast<Id>(reader));
      in_place = in_place && can_overwrite(value, old->second) &&
                 std::ranges::all_of(readers, [&](Id reader) { return reader <= writer; });
    }
    if (!in_place) {
      update.value = graph.add({.op = &copy_op,
                                .shape = update.value.shape,
                                .inputs = {update.value},
                                .node = value.node});
      writer = update.value.value;
    }
    graph[writer].home = update.parameter;
    for (const Id reader : readers) {
      if (reader != writer) add_edge(reader, writer, graph.dag);
    }
  }
}

void compile_graph(Graph& graph, const Recording& tape, std::span<const Var> results) {
  import_tape(graph, tape, results);
  remove_dead_code(graph);
  fuse_products(graph);
  remove_dead_code(graph);
  order_updates(graph);
  schedule(graph);
  place(graph);
}

}  // namespace tapegrad::plan
