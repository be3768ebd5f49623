#include <atomic>

#include <tapegrad/core/op.hpp>
#include <tapegrad/core/recording/evaluate.hpp>
#include <tapegrad/core/recording/observer.hpp>

namespace tapegrad {
namespace {

// Threads draw serial numbers in blocks, so that opening a tape touches nothing shared.
std::uint32_t next_serial() {
  constexpr std::uint32_t block = 1024;
  static std::atomic<std::uint32_t> next_block = 0;
  static constinit thread_local std::uint32_t serial = block - 1;
  if (++serial % block == 0) serial = next_block.fetch_add(block) + not_plain + 1;
  return serial;
}

// The recordings that this thread has finished with, linked through `outer`. A plain pointer, since
// a static Tape ends after the thread's own objects have.
constinit thread_local Recording* spare = nullptr;
constinit thread_local bool thread_has_ended = false;

[[gnu::noinline]] Recording* new_recording() {
  static thread_local const struct Sweeper {
    ~Sweeper() {
      while (spare) delete std::exchange(spare, spare->outer);
      thread_has_ended = true;
    }
  } at_thread_exit;
  return new Recording;
}

[[gnu::always_inline]] inline Node tensor_node(Recording& tape, const Op& op,
                                               std::span<const Arg> inputs, const Shape& shape,
                                               const Attributes& attributes) {
  std::byte* memory = tape.arena.allocate(sizeof(Detail) + inputs.size() * sizeof(std::uint32_t));
  auto* indices = reinterpret_cast<std::uint32_t*>(memory + sizeof(Detail));
  auto* detail = reinterpret_cast<Detail*>(memory);
  detail->value.data = nullptr;
  detail->value.shape = shape;
  detail->value.stride = static_cast<std::uint32_t>(row_stride(shape, tape.dtype));
  detail->attributes = attributes;
  detail->inputs = {indices, inputs.size()};
  for (const Arg& input : inputs) *indices++ = tape.index_of(input);
  return {.op = &op, .operands = {Node::in_detail, 0}, .detail = detail};
}

}  // namespace

Tape::Tape(Dtype dtype) {
  Recording& tape = *(spare ? std::exchange(spare, spare->outer) : new_recording());
  tape.serial = next_serial();
  tape.plain_serial = dtype == f64 && !Observer::any() ? tape.serial : not_plain;
  tape.dtype = dtype;
  tape.shapes_only = false;
  tape.differentiating = {};
  tape.outer = std::exchange(detail::innermost, &tape);
  recording_ = &tape;
}

Tape::Tape(Dtype dtype, ShapesOnly) : Tape(dtype) {
  recording_->shapes_only = true;
  if (!Observer::any()) recording_->plain_serial = recording_->serial;
}

Tape::~Tape() {
  constexpr std::size_t most_kept = std::size_t{256} << 20;
  Recording& tape = *recording_;
  Recording** link = &detail::innermost;  // tapes on the heap may end in any order
  while (*link && *link != &tape) link = &(*link)->outer;
  if (!*link) return;  // another thread opened it, and may be using it still
  *link = tape.outer;
  tape.nodes.resize(0);
  tape.arena.rewind();
  if (!tape.sources.empty()) tape.sources.clear();
  if (thread_has_ended || tape.nodes.capacity_bytes() + tape.arena.capacity_bytes() > most_kept) {
    delete recording_;
  } else {
    tape.outer = std::exchange(spare, &tape);
  }
}

Var record(const Op& op, std::span<const Arg> inputs, const Shape& shape,
           const Attributes& attributes) {
  Recording& tape = current_tape();
  const auto operand = [&](std::size_t i) {
    return i < inputs.size() ? tape.index_of(inputs[i]) : Node::no_input;
  };
  const bool is_small = shape.rank() == 0 && op.kind == Kind::elementwise && inputs.size() <= 2;
  const Var result = is_small ? tape.append({&op, {operand(0), operand(1)}, {}})
                              : tape.append(tensor_node(tape, op, inputs, shape, attributes));
  if (!tape.shapes_only) evaluate(tape, tape.nodes[result.index()]);
  if (Observer::any()) Observer::announce(result, inputs.empty() ? Site{} : site_of(inputs[0]));
  return result;
}

Var record_leaf(const Op& op, const Shape& shape, const Attributes& attributes,
                FunctionRef<void(const View&)> fill) {
  Recording& tape = current_tape();
  const Node node = tensor_node(tape, op, {}, shape, attributes);
  if (!tape.shapes_only) {
    node.detail->value.data = tape.arena.allocate(storage_bytes(shape, tape.dtype));
    fill(node.detail->value);
  }
  const Var result = tape.append(node);
  if (Observer::any()) Observer::announce(result, Site{});
  return result;
}

Recording* detail::live_tape(std::uint32_t serial) {
  Recording* tape = innermost;
  while (tape && tape->serial != serial) tape = tape->outer;
  return tape;
}

void detail::fail_without_tape() {
  fail(
      "there is no tape on this thread: declare a tg::Tape first. A Var cannot be used after its "
      "tape has ended, or on another thread; keep its value() instead");
}

std::uint32_t Recording::adopt(const Arg& x) {
  if (!x.is_recorded()) return Var(0.0).index();
  if (detail::live_tape(x.serial())) {
    fail_at(x.site,
            "this Var belongs to an outer tape; pass its value() in, or make it a tg::Parameter");
  }
  fail_at(x.site, "{}", detail::stale_var);
}

}  // namespace tapegrad
