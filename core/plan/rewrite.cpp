// The passes that change which values exist.
#include <unordered_map>

#include <boost/graph/breadth_first_search.hpp>

#include <tapegrad/core/plan/graph.hpp>
#include <tapegrad/core/plan/products.hpp>

namespace tapegrad::plan {

constinit const Op copy_op{"copy", Kind::layout, nullptr, {}};

Operand Graph::add(Value value) {
  values.push_back(std::move(value));
  return {size() - 1, values.back().shape};
}

void Graph::connect(Edges edges) {
  for (Id id = 0; id < size(); ++id) {
    for (const Operand& input : values[id].inputs) edges.emplace_back(input.value, id);
  }
  dag = Dag(boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), size());
  for (auto& [from, to] : edges) std::swap(from, to);
  reversed = Dag(boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), size());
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
  std::vector<Id> roots;
  for (Id id = 0; id < graph.size(); ++id) {
    if (kept[id]) roots.push_back(id);
  }
  boost::queue<Id> queue;
  breadth_first_visit(graph.reversed, roots.begin(), roots.end(), queue,
                      boost::default_bfs_visitor(), colours.data());

  std::vector<Id> new_id(graph.size());
  Id live = 0;
  for (Id id = 0; id < graph.size(); ++id) {
    if (colours[id] == boost::white_color) continue;
    for (Operand& input : graph[id].inputs) input.value = new_id[input.value];
    if (live != id) graph[live] = std::move(graph[id]);
    new_id[id] = live++;
  }
  if (live == graph.size()) return;
  graph.values.resize(live);
  graph.connect();
  for (Operand& result : graph.results) result.value = new_id[result.value];
  for (Graph::Update& update : graph.updates) update.value.value = new_id[update.value.value];
}

// Whether it can add into a parameter: a gather has checked its indices, or a failure loses
// nothing.
static bool is_safe_scatter(const Graph& graph, const Value& scatter) {
  if (scatter.op->kernels.algebra != Algebra::scatter || scatter.inputs.size() != 2) return false;
  return graph.is_loop_step ||
         std::ranges::any_of(graph.after(scatter.inputs[1].value), [&](Id user) {
           const Value& gather = graph[user];
           return gather.op->kernels.algebra == Algebra::gather &&
                  gather.inputs[1] == scatter.inputs[1] &&
                  gather.inputs[0].shape == scatter.shape && gather.settings == scatter.settings;
         });
}

bool fuse_products(Graph& graph) {
  bool fused = false;
  const std::vector<bool> kept = graph.kept();
  for (Id id = 0; id < graph.size(); ++id) {
    Value& value = graph[id];
    const bool scaled = value.op->kernels.algebra == Algebra::product_sum;
    const bool adds =
        value.op->kernels.algebra == Algebra::sum && value.op->kind == Kind::elementwise;
    if (!scaled && !adds) continue;
    for (const std::size_t i : {0, 1}) {
      const Operand used = value.inputs[i], other = value.inputs[1 - i];
      Operand addend = scaled ? value.inputs[2] : other;
      const Value& product = graph[used.value];
      const bool is_plain_product = product.op->kind == Kind::matmul &&
                                    product.inputs.size() == 2 && product.shape.rank() == 2 &&
                                    !sums_over_rows(product);
      // A layer on a sequence is one product, seen with an axis more.
      const bool lies_alike =
          product.shape.size() == value.shape.size() && product.shape.cols() == value.shape.cols();
      const bool is_row_or_all =
          addend.shape.rows() == 1 || addend.shape.rows() == value.shape.rows();
      const bool takes_addend =
          is_plain_product
              ? value.shape.cols() > 1 && addend.shape.cols() == value.shape.cols() && is_row_or_all
              : addend.shape == value.shape && product.shape == value.shape &&
                    is_safe_scatter(graph, product);
      const bool fits = takes_addend && lies_alike && used.shape == value.shape &&
                        product.inputs[1].shape.size() > 0 && (!scaled || other.shape.size() == 1);
      if (!fits || kept[used.value] || out_degree(used.value, graph.dag) != 1) {
        continue;
      }
      if (addend.shape.size() == value.shape.size()) addend.shape = product.shape;
      value.shape = product.shape;
      value.op = product.op;
      value.settings = product.settings;
      value.inputs = {product.inputs[0], product.inputs[1], addend};
      if (scaled) value.inputs.push_back(other);
      fused = true;
      break;
    }
  }
  return fused;
}

bool fuse_signs_and_sums(Graph& graph) {
  bool fused = false;
  for (Value& value : graph.values) {
    if (value.op->kind != Kind::elementwise || value.shape.size() == 1) continue;
    const Algebra algebra = value.op->kernels.algebra;
    for (std::size_t i = value.inputs.size(); i-- > 0;) {
      const Operand used = value.inputs[i], other = value.inputs[value.inputs.size() - 1 - i];
      const Value& x = graph[used.value];
      if (x.shape != value.shape || used.shape != value.shape) continue;
      const bool is_product = x.op->kernels.algebra == Algebra::product,
                 is_negated = x.op == &negated_product_op;
      const bool adds = algebra == Algebra::sum,
                 subtracts = algebra == Algebra::difference && i == 1;
      if (algebra == Algebra::negation && is_product) {
        value.op = &negated_product_op, value.inputs = x.inputs;
      } else if (algebra == Algebra::product && x.op->kernels.algebra == Algebra::negation) {
        value.op = &negated_product_op, value.inputs = {x.inputs[0], other};
      } else if ((adds || subtracts) && (is_product || is_negated) &&
                 out_degree(used.value, graph.dag) == 1) {
        value.op = adds == is_product ? &plus_product_op : &minus_product_op;
        value.inputs = {other, x.inputs[0], x.inputs[1]};
      } else {
        continue;
      }
      fused = true;
      break;
    }
  }
  return fused;
}

namespace {

// Whether the value can be written over `old`: it reads each element just before it writes it.
bool can_overwrite(const Value& value, Id old) {
  for (std::size_t i = 0; i < value.inputs.size(); ++i) {
    const Operand& input = value.inputs[i];
    const bool is_addend =
        i == 2 && (value.op->kind == Kind::matmul || value.op->kind == Kind::index);
    const bool in_step = value.op->kind == Kind::elementwise || is_addend;
    if (input.value == old && !(in_step && input.shape.size() == value.shape.size())) return false;
  }
  return true;
}

}  // namespace

void order_updates(Graph& graph) {
  std::unordered_map<const ParameterState*, Id> old_values;
  Id last_failure = 0;  // a step that throws must find the parameters unchanged
  for (Id id = 0; id < graph.size(); ++id) {
    if (graph[id].home) old_values[graph[id].home] = id;
    if (graph[id].can_fail()) last_failure = id;
  }
  Edges readers_first;
  for (Graph::Update& update : graph.updates) {
    std::vector<Id> readers;
    Id writer = update.value.value;
    const Value& value = graph[writer];
    bool in_place = value.op->kind != Kind::leaf && value.op != &copy_op && !value.home &&
                    writer > last_failure && update.parameter->dtype == graph.dtype &&
                    same_layout(value.shape, update.value.shape, graph.dtype);
    if (const auto old = old_values.find(update.parameter); old != old_values.end()) {
      readers.assign(graph.after(old->second).begin(), graph.after(old->second).end());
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
      if (reader != writer) readers_first.emplace_back(reader, writer);
    }
  }
  if (!graph.updates.empty()) graph.connect(std::move(readers_first));
}

void compile_graph(Graph& graph, const Recording& tape, std::span<const Var> results) {
  import_tape(graph, tape, results);
  remove_dead_code(graph);
  for (const auto fuse : {fuse_products, fuse_signs_and_sums}) {
    if (!fuse(graph)) continue;
    graph.connect();
    remove_dead_code(graph);
  }
  order_updates(graph);
  schedule(graph);
  place(graph);
}

}  // namespace tapegrad::plan
