// Turns a scheduled and placed graph into programs.
#include <tapegrad/core/plan/graph.hpp>
#include <tapegrad/core/plan/plan.hpp>

namespace tapegrad {

using namespace plan;

class Plan::Builder {
 public:
  Builder(Plan& plan, const Graph& graph, const Recording& tape)
      : plan_(plan), graph_(graph), tape_(tape), sums_(graph.blocks.size()) {
    main_ = allocate(graph.main_bytes);
    std::vector<std::size_t> seat_bytes(1);
    for (const Block& block : graph.blocks) {
      seat_bytes.resize(std::max(seat_bytes.size(), block.chunks));
      for (std::size_t& bytes : std::span(seat_bytes).first(block.chunks))
        bytes = std::max(bytes, block.tile * block.tile_row_bytes);
    }
    for (const std::size_t bytes : seat_bytes) scratches_.push_back(allocate(bytes));
    for (Id id = 0; id < graph.size(); ++id) {
      const Value& value = graph[id];
      if (value.op == &literal_op) plan.set_number(address(value), value.settings.as<double>());
      if (value.op == &number_op) plan.numbers_.push_back({value.node, address(value), 0});
      if (value.op == &scalars_op)
        plan.arrays_.emplace_back(value.settings.as<Stretch>().scalars, address(value));
    }
    reserve_views(plan.constants_, {&graph.blocks[0], 1});
    reserve_views(plan.program_, graph.blocks);
    for (std::size_t i = 0; i < graph.blocks.size(); ++i) {
      const Block& block = graph.blocks[i];
      block.tile < block.extent ? add_loop(i) : add_steps(i);
    }
    for (const Operand& result : graph.results) plan.results_.push_back({view(result)});
    for (const Graph::Update& update : graph.updates) plan.updated_.push_back(update.parameter);
  }

 private:
  std::byte* allocate(std::size_t bytes) {
    detail::require_within_memory_limit(allocated_ += bytes);
    std::byte* memory = plan_.memory_.emplace_back(detail::allocate(bytes)).get();
    std::memset(memory, 0, bytes);
    return memory;
  }

  // Calls point into the views, so those must never move.
  void reserve_views(Program& program, std::span<const Block> blocks) const {
    std::size_t count = 0;
    for (const Block& block : blocks) {
      for (const Id id : block.steps) count += graph_[id].inputs.size() + 1;
    }
    program.views.reserve(count);
  }

  Dtype dtype_of(const Value& value) const { return value.home ? value.home->dtype : graph_.dtype; }

  std::byte* address(const Value& value) const {
    if (value.space == Space::parameter) return value.home->view.data;
    if (value.space == Space::tile)
      return scratch_ + value.offset * graph_.blocks[value.block].tile;
    return (value.space == Space::sums ? sums_[value.block] : main_) + value.offset;
  }

  View view(const Operand& operand) const {
    const Value& value = graph_[operand.value];
    return View::of(address(value) + operand.offset * size_of(graph_.dtype), operand.shape,
                    dtype_of(value));
  }

  // A block that is no loop, or a loop of one tile.
  void add_steps(std::size_t index) {
    const Block& block = graph_.blocks[index];
    if (block.sums_bytes > 0) sums_[index] = allocate(block.sums_bytes);
    scratch_ = scratches_[0];
    for (const Id id : block.steps) {
      if (graph_[id].shape.size() > 0)
        add_call(index == 0 ? plan_.constants_ : plan_.program_, id, block.extent);
    }
  }

  // Narrows a view to `rows` of the user's loop, which the program moves from tile to tile.
  void cut_tile(Program& program, View& tile, const Value& value, const Value& user,
                std::size_t axis, std::size_t rows) const {
    const std::size_t each = tile.shape[axis] / user.extent;
    const std::size_t bytes =
        each * (axis == 0 ? row_bytes(tile.shape, graph_.dtype) : size_of(graph_.dtype));
    tile = narrowed(tile, axis, each * rows, graph_.dtype);
    if (value.space != Space::tile) program.moving.push_back({&tile.data, tile.data, bytes});
  }

  void add_call(Program& program, Id id, std::size_t rows) {
    const Value& value = graph_[id];
    Call& call = program.calls.emplace_back(
        Call{.out = view({id, value.shape}), .settings = value.settings});
    const std::size_t first = program.views.size();
    for (std::size_t i = 0; i < value.inputs.size(); ++i) {
      View& input = program.views.emplace_back(view(value.inputs[i]));
      const bool by_columns = i == 0 && value.is_transposed() && value.split == Split::rows;
      if (reads_tile(value, i))
        cut_tile(program, input, graph_[value.inputs[i].value], value, by_columns, rows);
    }
    if (value.split == Split::rows) cut_tile(program, call.out, value, value, 0, rows);
    if (value.split == Split::summed) program.terms.push_back({&call.out.data, value.offset});
    if (value.op == &tensor_op) {
      program.views.push_back({reinterpret_cast<std::byte*>(&plan_.feeds_[value.source()])});
    }
    call.in = std::span(program.views).subspan(first);

    if (value.op == &tensor_op) {
      call.settings = tape_.sources.tensors[value.source()].dtype();
      prepare_load(call, graph_.dtype);
    } else if (value.op == &copy_op) {
      using Types = std::array<Dtype, 2>;
      call.settings = Types{dtype_of(value), dtype_of(graph_[value.inputs[0].value])};
      call.kernel = [](const Call& c) {
        const auto [to, from] = c.settings.as<Types>();
        copy_values(c.out, to, c.in[0], from);
      };
    } else if (value.is_scalar_step()) {
      call.settings = value.op->kernels.scalars(graph_.dtype);
      with_type(graph_.dtype, [&]<class T>(T) {
        call.kernel = [](const Call& c) {
          run_scalar<T>(c.settings.as<Kernels::Scalars>(), c.out.data, c.in.size(),
                        [&](std::size_t k) { return c.in[k].data; });
        };
      });
    } else {
      value.op->kernels.prepare(call, graph_.dtype);
      if (const auto* joint = value.op->kernels.joint; joint && follows(*joint, value))
        joint->prepare(call, graph_.dtype);
    }
    latest_ = {latest_[1], id};
  }

  bool follows(const Kernels::Joint& joint, const Value& value) const {
    return std::ranges::all_of(std::array{0, 1}, [&](std::size_t k) {
      const Value& x = graph_[value.inputs[k + 1].value];
      return value.inputs[k + 1].value == latest_[k] && &x.op->kernels == joint.earlier[k] &&
             x.block == value.block && x.shape == value.shape &&
             value.inputs[k + 1].shape == value.shape;
    });
  }

  void add_loop(std::size_t index) {
    const Block& block = graph_.blocks[index];
    Loop& loop = plan_.loops_.emplace_back(
        Loop{graph_.dtype, block.extent, block.tile, block.sums_bytes, &plan_.pacer_});
    plan_.can_share_ = plan_.can_share_ || block.chunks > 1;
    const std::size_t tiles = (block.extent + block.tile - 1) / block.tile;
    loop.chunks.resize(block.chunks);
    loop.seats.resize(block.chunks);
    for (std::size_t i = 0; i < block.chunks; ++i) {
      Loop::Chunk& chunk = loop.chunks[i];
      chunk.first_tile = tiles * i / block.chunks;
      chunk.end_tile = tiles * (i + 1) / block.chunks;
      chunk.sums = allocate(block.sums_bytes * std::bit_width(chunk.end_tile - chunk.first_tile));
      if (i == 0) sums_[index] = chunk.sums;
      scratch_ = scratches_[i];
      const auto fill = [&](Program& program, std::size_t rows) {
        program.calls.reserve(block.steps.size());
        reserve_views(program, {&block, 1});
        for (const Id id : block.steps) add_call(program, id, rows);
      };
      fill(loop.seats[i].full, block.tile);
      if (block.extent % block.tile != 0) fill(loop.seats[i].ragged, block.extent % block.tile);
    }
    plan_.program_.calls.push_back({.kernel = [](const Call& call) { call.out.as<Loop>()->run(); },
                                    .out = {reinterpret_cast<std::byte*>(&loop)}});
  }

  Plan& plan_;
  const Graph& graph_;
  const Recording& tape_;
  std::byte *main_ = nullptr, *scratch_ = nullptr;
  std::vector<std::byte*> sums_;                  // for each block
  std::vector<std::byte*> scratches_;             // for each seat
  std::array<Id, 2> latest_{no_index, no_index};  // whose calls were added last
  std::size_t allocated_ = 0;
};

Plan::Plan(const Recording& tape, std::span<const Var> results, bool is_loop_step)
    : result_dtype_(tape.dtype),
      feeds_(tape.sources.tensors.size()),
      tensors_(tape.sources.tensors),
      held_(tape.sources.held) {
  for (const Sources::Read& read : tape.sources.reads) held_.push_back(read.parameter);
  Graph graph{.batches_scalars = true, .is_loop_step = is_loop_step};
  compile_graph(graph, tape, results);
  dtype_ = graph.dtype;
  const Builder builder(*this, graph, tape);
  scalars_.swap(graph.scalars);
}

}  // namespace tapegrad
