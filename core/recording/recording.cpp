#include <atomic>

#include <tapegrad/core/recording/recording.hpp>

namespace tapegrad {
namespace {

constexpr const char* stale_var =
    "this Var is stale: its tape has ended or belongs to another thread; keep its value(), "
    "or use a tg::Parameter, which outlives tapes";

// Threads draw serial numbers in blocks, so that opening a tape touches nothing shared.
std::uint32_t next_serial() {
  constexpr std::uint32_t block = 1024;
  static std::atomic<std::uint32_t> next_block = 0;
  static constinit thread_local std::uint32_t serial = block - 1;
  if (++serial % block == 0)
    serial = next_block.fetch_add(block) % Recording::serial_count + Recording::first_serial;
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
      if (detail::innermost) detail::innermost->nodes.step_back();  // it outlives the cursor
      thread_has_ended = true;
    }
  } at_thread_exit;
  return new Recording;
}

// Whether a copy of the tensor would have the same bits as this one.
bool holds(const View& copy, Dtype type, const Tensor& tensor) {
  const bool is_dense = copy.stride == copy.shape.cols();
  const std::size_t run = is_dense ? tensor.size() : copy.shape.cols();
  return with_type(type, [&]<class To>(To) {
    return with_type(tensor.dtype(), [&]<class From>(From) {
      using Bits = std::conditional_t<sizeof(To) == 4, std::uint32_t, std::uint64_t>;
      const To* to = copy.as<To>();
      const std::span from = tensor.values<From>();
      Bits difference = 0;
      for (std::size_t i = 0; i < from.size() && difference == 0; i += run, to += copy.stride) {
        for (std::size_t j = 0; j < run; ++j)
          difference |=
              std::bit_cast<Bits>(to[j]) ^ std::bit_cast<Bits>(static_cast<To>(from[i + j]));
      }
      return difference == 0;
    });
  });
}

}  // namespace

Recording& Recording::open(Dtype dtype, bool shapes_only) {
  Recording& tape = *(spare ? std::exchange(spare, spare->outer) : new_recording());
  tape.serial = next_serial();
  tape.nodes.start(tape.serial, (dtype == f64 || shapes_only) && !Observer::any());
  tape.dtype = dtype;
  tape.shapes_only = shapes_only;
  tape.enter_rule(no_index);
  tape.prompter = nullptr;
  tape.spares_memory = false;
  tape.outer = std::exchange(detail::innermost, &tape);
  if (tape.outer) tape.outer->nodes.step_back();
  tape.nodes.come_forward();
  return tape;
}

void Recording::close() {
  Recording** link = &detail::innermost;  // tapes on the heap may end in any order
  while (*link && *link != this) link = &(*link)->outer;
  if (!*link) return;  // another thread opened it, and may be using it still
  *link = outer;
  if (link == &detail::innermost) {
    nodes.step_back();
    if (outer) outer->nodes.come_forward();
  }
  // Fresh memory is slow, so even a large one is kept for as long as tapes go on filling it.
  const std::size_t capacity = nodes.capacity_bytes() + arena.capacity_bytes();
  small_uses_ = capacity > (64 << 20) && used_bytes() < capacity / 8 ? small_uses_ + 1 : 0;
  rewind({});
  if (!sources.empty()) sources.clear();
  if (!copies_.empty()) copies_.end_tape();
  if (thread_has_ended || small_uses_ > 16) {
    delete this;
  } else {
    outer = std::exchange(spare, this);
  }
}

Handle Recording::append_number(const Op& op, double value) {
  Node node{&op, {no_index, no_index}, {value}};
  if (dtype == f32 && !shapes_only) node.number_f32 = static_cast<float>(value);
  return Observer::announce(at<Handle>(nodes.push(node)), Site{});
}

Handle Recording::append_tensor(const Tensor& value) {
  if (value.shape().rank() == 0 && !shapes_only) return append_number(value.item());
  const View given = view_of(value);
  const auto copied = [&] {
    const Source source{sources.tensors.size()};
    if (shapes_only) sources.tensors.push_back(value);
    return append_leaf(tensor_op, source, given, value.dtype());
  };
  if (value.size() < Twins::smallest) return copied();
  const Twins::Making how = Twins::making(tensor_op, given, given.shape, value.dtype());
  if (const Index twin = twins_.of(how); twin != no_index) {
    // A plan reads the tensor later. Here it may have been written to in between.
    const Detail& known = *nodes[twin].detail;
    if (shapes_only || holds(known.value, dtype, value))
      return append_leaf(tensor_op, known.settings.as<Source>(), given, value.dtype(),
                         known.value.data);
  }
  const Handle leaf = copied();
  twins_.add(how, leaf.index());
  return leaf;
}

Handle Recording::append_parameter(ParameterState& parameter) {
  return append_leaf(parameter_op, {sources.reads.size()}, parameter.view, parameter.dtype,
                     shapes_only ? nullptr : copies_.of(parameter, dtype));
}

Handle Recording::append_leaf(const Op& op, Source source, const View& value, Dtype type,
                              std::byte* copy) {
  Detail& detail = new_detail(0, value.shape, source);
  detail.value.data = copy;
  if (!shapes_only && !copy) {
    detail.value.data = arena.allocate(storage_bytes(value.shape, dtype));
    copy_values(detail.value, dtype, value, type);
  }
  const Node node{.op = &op, .operands = {Node::in_detail, 0}, .detail = &detail};
  return Observer::announce(at<Handle>(nodes.push(node)), Site{});
}

Tensor Recording::value_of(Index node, Site site) {
  note_read(node);
  if (!shapes_only) return to_tensor(nodes[node].value(), dtype);
  fail_at<NeedsValue>(
      site,
      "a Var has no value while a compiled function is being recorded: choose between branches "
      "with where(condition, a, b), and return the values that you want to read");
}

double Recording::any_number_of(Index node, Site site) { return value_of(node, site).item(); }

Index Recording::adopt(Handle x, Site site) {
  if (!x.is_recorded()) return append_number(0).index();
  fail_at(site, "{}",
          detail::live_tape(x.serial())
              ? "this Var belongs to an outer tape; pass its value() in, or make it a tg::Parameter"
              : stale_var);
}

Recording* detail::live_tape(std::uint32_t serial) {
  Recording* tape = innermost;
  while (tape && tape->serial != serial) tape = tape->outer;
  return tape;
}

Recording& detail::outer_tape_of(Handle x) {
  Recording* tape = live_tape(x.serial());
  if (!tape) fail("{}", stale_var);
  return *tape;
}

void detail::fail_without_tape() {
  fail(
      "there is no tape on this thread: declare a tg::Tape first. A Var cannot be used after its "
      "tape has ended, or on another thread; keep its value() instead");
}

}  // namespace tapegrad
