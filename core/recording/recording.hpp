// The contents of a Tape. Each thread keeps its recordings and reuses their memory.
#pragma once

#include <tapegrad/core/kernels/call.hpp>
#include <tapegrad/core/recording/arena.hpp>
#include <tapegrad/core/recording/observer.hpp>
#include <tapegrad/core/recording/sources.hpp>

// These ask the compiler to copy a function into its callers, or those that it calls into it.
#define TAPEGRAD_INLINE [[gnu::always_inline]] inline
#define TAPEGRAD_FLATTEN [[gnu::flatten]]

namespace tapegrad {

struct Recording {
  static constexpr std::uint32_t not_plain = 1;  // no tape has this serial number

  std::uint32_t serial = 0;
  std::uint32_t plain_serial = 0;  // equals serial while numbers may take the short way
  Dtype dtype = f64;
  bool shapes_only = false;          // nodes get no values; whoever asked computes them later
  Index differentiating = no_index;  // the node whose derivative rule is running
  Site caller;                       // see Caller
  Recording* outer = nullptr;

  Buffer<Node> nodes;
  Arena arena;
  Sources sources;            // the parameters and tensors that were read
  Buffer<Index> spare_slots;  // working memory for the next sweep
  Buffer<double> spare_numbers;

  static Recording& open(Dtype dtype, bool shapes_only);
  void close();

  template <class V = Var>
  V at(Index index) const {
    return Handle(serial, index);
  }
  // The position of x, which must be on this tape.
  Index index_of(const std::derived_from<Handle> auto& x) {
    if (x.serial() == serial) return x.index();
    if constexpr (requires { x.site; }) return adopt(x, x.site);
    return adopt(x, caller);
  }

  TAPEGRAD_INLINE Handle push(const Node& node) {
    return {serial, static_cast<Index>(nodes.push_back(node))};
  }

  // The short way: one or two single numbers go in, and nobody is watching.
  TAPEGRAD_INLINE bool is_short(const auto& op, auto... inputs) const {
    return op.kernels.number && ((inputs.serial() == plain_serial) && ...) && !nodes.is_full() &&
           (nodes[inputs.index()].is_small() && ...);
  }
  TAPEGRAD_INLINE Handle append_short(const auto& op, auto... inputs) {
    const Index at[] = {inputs.index()..., no_index};
    const double numbers[] = {nodes[inputs.index()].number..., 0};
    return push({&op, {at[0], at[1]}, {op.kernels.number(numbers[0], numbers[1])}});
  }

  // A node that has no value yet.
  TAPEGRAD_INLINE Handle append(const auto& op, const auto& inputs, const Shape& shape,
                                const Settings& settings) {
    if (shape.rank() == 0 && op.kernels.number) {
      const Index a = index_of(inputs.front());
      return push({&op, {a, inputs.size() == 2 ? index_of(inputs.back()) : no_index}, {}});
    }
    Detail& detail = new_detail(inputs.size(), shape, settings);
    auto* next = const_cast<Index*>(detail.inputs.data());
    for (const auto& input : inputs) *next++ = index_of(input);
    return push({.op = &op, .operands = {Node::in_detail, 0}, .detail = &detail});
  }
  // Gives the newest node its value.
  void evaluate(Kind kind, const Kernels& kernels);

  // The leaves. Unless the tape has shapes only, they copy their values.
  Handle append_number(double value);
  Handle append_tensor(const Tensor& value);
  Handle append_leaf(const Op& op, Source source, const View& value, Dtype type);

  Tensor value_of(Index node, Site site = {});
  double number_of(Index node, Site site = {});

 private:
  TAPEGRAD_INLINE Detail& new_detail(std::size_t inputs, const Shape& shape,
                                     const Settings& settings) {
    auto* detail =
        reinterpret_cast<Detail*>(arena.allocate(sizeof(Detail) + inputs * sizeof(Index)));
    detail->value.data = nullptr;
    detail->value.shape = shape;
    detail->value.stride = static_cast<std::uint32_t>(row_stride(shape, dtype));
    detail->settings = settings;
    detail->inputs = {reinterpret_cast<Index*>(detail + 1), inputs};
    return *detail;
  }
  [[gnu::noinline]] Handle append_number_slowly(const Op& op, double value);
  Index adopt(Handle x, Site site);
};

namespace detail {
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Recording* innermost = nullptr;
[[noreturn]] void fail_without_tape();
Recording* live_tape(std::uint32_t serial);  // null if it has ended or is another thread's
Recording& outer_tape_of(Handle x);
}  // namespace detail

inline Recording& current_tape() {
  if (!detail::innermost) detail::fail_without_tape();
  return *detail::innermost;
}

// The tape that x is on, which must be alive and this thread's.
inline Recording& tape_of(Handle x) {
  Recording* tape = detail::innermost;
  return tape && tape->serial == x.serial() ? *tape : detail::outer_tape_of(x);
}

// Whether a compiled function is being recorded on this tape, or on one around it.
inline bool is_compiling(const Recording* tape = detail::innermost) {
  return tape && (tape->shapes_only || is_compiling(tape->outer));
}

// Calls f, but keeps its code out of the caller's.
[[gnu::noinline]] auto call_apart(auto f, const Op& op, auto... inputs) { return f(op, inputs...); }

// Calls f(get(0), ..., get(Count - 1)).
template <std::size_t Count>
TAPEGRAD_INLINE auto call_with_each(auto f, auto get) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return f(get(I)...);
  }(std::make_index_sequence<Count>{});
}

// Calls f with Count of the inputs of y, which is on the current tape.
template <std::size_t First, std::size_t Count, class V>
TAPEGRAD_INLINE V call_with_inputs(V y, auto f) {
  const Recording& tape = *detail::innermost;
  const Index* inputs = tape.nodes[y.index()].inputs().data() + First;
  return call_with_each<Count>(f, [&](std::size_t k) { return tape.at<V>(inputs[k]); });
}

}  // namespace tapegrad
