// Gives each value memory from its step to its last use, after which the next value takes it over.
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include <tapegrad/core/plan/graph.hpp>

namespace tapegrad::plan {
namespace {

class Pool {
 public:
  std::size_t take(std::size_t bytes) {
    auto& spare = spare_[bytes];
    if (spare.empty()) return take_new(bytes);
    const std::size_t offset = spare.back();  // the latest, which is still in the cache
    spare.pop_back();
    return offset;
  }
  std::size_t take_new(std::size_t bytes) { return std::exchange(size_, size_ + bytes); }
  void align() { size_ = in_whole_vectors(size_); }
  void give_back(std::size_t offset, std::size_t bytes) { spare_[bytes].push_back(offset); }
  std::size_t size() const { return size_; }

 private:
  std::unordered_map<std::size_t, std::vector<std::size_t>> spare_;
  std::size_t size_ = 0;
};

// Tiles fill the first-level cache, unless each has to stream through more than that of operands
// that all tiles share. Only shapes count here, so that results never depend on the thread count.
void choose_tiles(const Graph& graph, Block& loop) {
  constexpr std::size_t cache_bytes = 32 << 10, most_chunks = 16, rows_for_products = 32;
  // Less than the first is not worth a second thread. Each further chunk has sums of its own to
  // bring into the cache, so it needs more.
  constexpr std::size_t shared_from_cycles = 5'000;
  const std::size_t chunk_cycles = 80'000 + 8 * loop.sums_bytes;
  std::size_t per_row = loop.tile_row_bytes, shared = 2 * loop.sums_bytes, cycles = 0;
  // A tile of a column fills whole vectors.
  std::size_t unit = graph[loop.steps[0]].is_stack ? 1 : rows_to_fill_vectors(size_of(graph.dtype));
  std::size_t fewest = 1;
  const auto divide_up = [](std::size_t a, std::size_t b) { return (a + b - 1) / b; };
  std::unordered_set<Id> counted;
  for (const Id id : loop.steps) {
    const Value& value = graph[id];
    const Shape& largest = value.op->kind == Kind::reduction ? value.inputs[0].shape : value.shape;
    const std::size_t vectors = storage_bytes(largest, graph.dtype) / vector_bytes;
    cycles += 2 * vectors;
    if (value.op->kind == Kind::matmul) {
      const Shape& a = value.inputs[0].shape;
      cycles += vectors * a.aligned(value.settings.as<Factors>().first_is_transposed ? 2 : 3) / 2;
      const std::size_t rows = value.split == Split::rows ? value.shape[0] : a[0];
      if (value.shape.rank() == 2 && std::min({a[0], a[1], value.shape[1]}) > 1)
        fewest = std::max(fewest, divide_up(rows_for_products, rows / loop.extent));
    }
    if (value.split == Split::rows && value.space != Space::tile) {
      unit = std::max(unit, rows_to_fill_vectors(value.loop_row_bytes(graph.dtype)));
      if (value.space == Space::main) per_row += value.loop_row_bytes(graph.dtype);
    }
    for (std::size_t i = 0; i < value.inputs.size(); ++i) {
      const Operand& input = value.inputs[i];
      if (graph[input.value].block == value.block || !counted.insert(input.value).second) continue;
      const std::size_t bytes = storage_bytes(input.shape, graph.dtype);
      reads_tile(value, i) ? per_row += bytes / loop.extent : shared += bytes;
    }
  }
  const std::size_t rows =
      std::max({unit, fewest, std::max(cache_bytes, shared) / std::max<std::size_t>(per_row, 1)});
  const std::size_t worthwhile =
      cycles < shared_from_cycles ? 1
                                  : std::clamp<std::size_t>(cycles / chunk_cycles, 2, most_chunks);
  const std::size_t fitting =
      std::max(divide_up(loop.extent, rows), std::min<std::size_t>(worthwhile, 2));
  loop.chunks = std::bit_floor(std::min(worthwhile, fitting));
  loop.tile = round_up(divide_up(loop.extent, fitting / loop.chunks * loop.chunks), unit);
  loop.chunks = std::min(loop.chunks, divide_up(loop.extent, loop.tile));
}

class Placer {
 public:
  explicit Placer(Graph& graph)
      : graph_(graph), kept_(graph.kept()), uses_(graph.size()), leaves_block_(kept_) {
    for (Id id = 0; id < graph.size(); ++id) {
      for (const Operand& input : graph[id].inputs) {
        ++uses_[input.value];
        if (graph[input.value].block != graph[id].block) leaves_block_[input.value] = true;
      }
    }
    // Single numbers lie side by side, at the start.
    for (Id id = 0; id < graph.size(); ++id) {
      Value& value = graph[id];
      if (value.home) value.space = Space::parameter;
      if (value.op == &scalars_op) main_.align();
      if (!value.home && is_packed(value))
        value.offset = main_.take_new(value.shape.size() * size_of(graph.dtype));
    }
    main_.align();
    for (Block& block : graph.blocks) place(block);
    graph.main_bytes = main_.size();
  }

 private:
  bool is_packed(const Value& value) const {
    return !graph_.is_dense &&
           (value.is_given() || value.is_scalar_step() || value.op == &scalars_op);
  }
  std::size_t bytes_of(const Value& value) const {
    return graph_.is_dense ? value.shape.size() * size_of(graph_.dtype)
                           : storage_bytes(value.shape, graph_.dtype);
  }

  std::size_t tile_row_bytes(const Value& value) const {
    const std::size_t bytes = value.loop_row_bytes(graph_.dtype);
    return value.is_stack ? in_whole_vectors(bytes) : bytes;
  }

  void place(Block& block) {
    tiles_ = {};
    std::vector<Id> read_by_loop;
    for (const Id id : block.steps) {
      Value& value = graph_[id];
      // An elementwise result may take the place of an input of its own size.
      const auto release = [&](bool early) {
        for (const Operand& input : value.inputs) {
          const bool in_step = value.op->kind == Kind::elementwise && !value.is_scalar_step() &&
                               graph_[input.value].shape == value.shape &&
                               input.shape == value.shape;
          if (in_step != early || --uses_[input.value] > 0) continue;
          const bool later_tiles_need_it =
              block.extent > 0 && graph_[input.value].space != Space::tile;
          later_tiles_need_it ? read_by_loop.push_back(input.value) : give_back(input.value);
        }
      };
      release(true);
      take(id, block);
      release(false);
    }
    for (const Id id : read_by_loop) give_back(id);
    block.tile_row_bytes = tiles_.size();
    if (block.extent > 0) choose_tiles(graph_, block);
  }

  void take(Id id, Block& block) {
    Value& value = graph_[id];
    if (value.home || is_packed(value)) return;
    const std::size_t bytes = bytes_of(value);
    if (value.split == Split::summed) {
      value.space = Space::sums;
      value.offset = std::exchange(block.sums_bytes, block.sums_bytes + bytes);
    } else if (value.split == Split::rows && !leaves_block_[id]) {
      value.space = Space::tile;
      value.offset = tiles_.take(tile_row_bytes(value));
    } else {
      value.offset = main_.take(bytes);
    }
  }

  void give_back(Id id) {
    const Value& value = graph_[id];
    if (kept_[id] || value.constant || is_packed(value)) return;
    if (value.space == Space::tile) tiles_.give_back(value.offset, tile_row_bytes(value));
    if (value.space == Space::main) main_.give_back(value.offset, bytes_of(value));
  }

  Graph& graph_;
  std::vector<bool> kept_;
  std::vector<std::uint32_t> uses_;
  std::vector<bool> leaves_block_;
  Pool main_, tiles_;
};

}  // namespace

void place(Graph& graph) { const Placer placer(graph); }

}  // namespace tapegrad::plan
