// The compiler's view of a recording, and the passes over it, in the order in which they run.
#pragma once

#include <deque>

#include <boost/container/small_vector.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/range/iterator_range.hpp>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/kernels/rows.hpp>
#include <tapegrad/core/parameter.hpp>
#include <tapegrad/core/plan/scalars.hpp>

namespace tapegrad::plan {

using Id = std::uint32_t;

// A value, or one element of it, seen under a shape that needs no copy.
struct Operand {
  Id value = 0;
  Shape shape{};
  std::uint32_t offset = 0;

  friend bool operator==(const Operand&, const Operand&) = default;
};

// How a value is computed when a loop goes over tiles of its operands' first axis.
enum class Split : std::uint8_t {
  whole,   // outside any loop
  rows,    // each tile gives the same rows of the value
  summed,  // each tile gives a term of the value
};

enum class Space : std::uint8_t {
  parameter,  // a parameter's own memory
  main,       // the plan's memory
  tile,       // one tile's worth, reused by the next tile; the offset counts bytes for each row
  sums,       // among the running sums of its loop
};

struct Value {
  const Op* op = nullptr;
  Shape shape{};
  Settings settings{};  // of a literal, its number
  boost::container::small_vector<Operand, 2> inputs{};
  std::uint32_t node = 0;          // on the tape
  ParameterState* home = nullptr;  // set for a parameter, and for what overwrites one

  bool constant = false;  // the same in every replay
  Split split = Split::whole;
  // The rows of its loop, which divide its own. In a stack, each of those is a matrix or more.
  std::uint32_t extent = 0;
  bool is_stack = false;
  std::uint32_t block = 0;
  Space space = Space::main;
  std::size_t offset = 0;

  bool is_scalar_step() const { return op->kernels.scalars_f64 && shape.size() == 1; }
  bool can_fail() const {
    // A scatter adds to something only where it cannot fail, or where that loses nothing.
    return (op->kind == Kind::index && inputs.size() == 2) ||
           (op->kind == Kind::opaque && op != &scalars_op);
  }
  bool is_transposed() const {
    return op->kind == Kind::matmul && shape.rank() == 2 &&
           settings.as<Factors>().first_is_transposed;
  }
  std::size_t loop_row_bytes(Dtype dtype) const {
    return row_bytes(shape, dtype) * (shape[0] / extent);
  }
  std::size_t source() const { return settings.as<Source>().position; }
  bool is_given() const { return op->kind == Kind::leaf && op != &tensor_op; }
};

// An edge from a to b says that a runs before b.
using Dag = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property,
                                               boost::no_property, boost::no_property, Id, Id>;
using Edges = std::vector<std::pair<Id, Id>>;

// Values that run together: once, or tile by tile.
struct Block {
  std::vector<Id> steps{};
  std::size_t extent = 0;            // 0 if this is no loop
  std::size_t tile = 0, chunks = 0;  // rows to a tile; groups of tiles that threads share out
  std::size_t tile_row_bytes = 0, sums_bytes = 0;
};

struct Graph {
  struct Update {
    ParameterState* parameter;
    Operand value;
  };

  Dtype dtype = f64;
  bool is_dense = false;  // for exported code, whose rows have no padding
  bool batches_scalars = false;
  bool is_loop_step = false;  // whose parameters are the loop's working memory
  std::vector<Value> values{};
  std::deque<Scalars> scalars{};
  Dag dag{}, reversed{};
  std::vector<Operand> results{};
  std::vector<Update> updates{};
  std::vector<Block> blocks{};  // the first holds the constants
  std::size_t main_bytes = 0;

  Id size() const { return static_cast<Id>(values.size()); }
  Value& operator[](std::size_t id) { return values[id]; }
  const Value& operator[](std::size_t id) const { return values[id]; }
  Operand add(Value value);

  // Builds the edges: from each input to its user, and those given.
  void connect(Edges edges = {});
  auto before(Id id) const { return boost::make_iterator_range(adjacent_vertices(id, reversed)); }
  auto after(Id id) const { return boost::make_iterator_range(adjacent_vertices(id, dag)); }
  // Marks the values that are needed after the plan has run.
  std::vector<bool> kept() const;
};

// Copies a value, changing its precision where it comes from or goes to a parameter.
extern const Op copy_op;

// Translates the tape, merging duplicates and dropping what needs no work: views, and factors of 1.
void import_tape(Graph& graph, const Recording& tape, std::span<const Var> results);
// Keeps only what the results and updates need.
void remove_dead_code(Graph& graph);
// The next two say whether they changed anything, which leaves the edges out of date.
// Makes a bias, or a step of gradient descent, part of the matrix product or scatter before it.
bool fuse_products(Graph& graph);
// Makes an elementwise product one step with the sum that takes it, or with a change of sign.
bool fuse_signs_and_sums(Graph& graph);
// Lets new values overwrite their parameters, after every reader of the old ones.
void order_updates(Graph& graph);
// Groups the values into blocks: chains over the same rows become one loop over tiles.
void schedule(Graph& graph);
// Gives each value memory for as long as it lives, and each loop its tile size.
void place(Graph& graph);

// All of the above.
void compile_graph(Graph& graph, const Recording& tape, std::span<const Var> results);

// Whether a value in a loop reads only the current tile of this input.
bool reads_tile(const Value& value, std::size_t input);
// Whether A^T B is small beside its operands, and so is best summed over tiles of their rows.
bool sums_over_rows(const Value& product);

}  // namespace tapegrad::plan
