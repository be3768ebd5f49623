// The contents of a Tape. Each thread keeps its recordings and reuses their memory.
#pragma once

#include <tapegrad/core/kernels/elementwise.hpp>
#include <tapegrad/core/recording/copies.hpp>
#include <tapegrad/core/recording/nodes.hpp>
#include <tapegrad/core/recording/number_adjoints.hpp>
#include <tapegrad/core/recording/observer.hpp>
#include <tapegrad/core/recording/sources.hpp>
#include <tapegrad/core/recording/twins.hpp>

namespace tapegrad {

struct Arg;

// Stands between a compiled function's tape and the library's longer pieces of recording, such as
// sweeps and updates, which it may know already.
struct Prompter {
  // `record` sets the results by sweeps, which follow from the tape so far, `how` and these Vars.
  virtual void derive(std::uint64_t how, Var y, Var seed, std::span<const Var> wrt,
                      std::span<Var> results, FunctionRef<void()> record) = 0;
  // What `record` does must follow from the tape so far and from `cause`. It may read and assign
  // the parameters in `used`, and no others.
  using Used = std::span<const ParameterState* const>;
  virtual void repeat(std::span<const std::uint64_t> cause, Used used,
                      FunctionRef<void()> record) = 0;
  // Looks at the nodes that have been added since it last did.
  virtual void catch_up() = 0;
  virtual ~Prompter() = default;
};

// Meanwhile, it has the users' own rules called through this.
using Rule = Var (*)(std::size_t k, Var g, Var y);
struct RuleWatcher {
  virtual Var run(Rule rule, std::size_t k, Var g, Var y) = 0;
  virtual ~RuleWatcher() = default;
};

struct Recording {
  static constexpr std::uint32_t first_serial = 1, serial_count = 1U << 31;

  std::uint32_t serial = 0;
  Dtype dtype = f64;
  bool shapes_only = false;          // nodes get no values; whoever asked computes them later
  Index differentiating = no_index;  // the node whose derivative rule is running
  Site caller;                       // see Caller
  Recording* outer = nullptr;
  Prompter* prompter = nullptr;
  RuleWatcher* rule_watcher = nullptr;
  bool wants_values_only = false;  // nothing will differentiate what the running sweep records
  bool spares_memory = false;      // loops keep no history, and their rules run them again

  // What a loop has to know of its body, which must do the same in every step.
  struct Dependence {
    bool is_in_body = false;
    Index latest_read = 0;  // a node whose value was looked at, or was assigned to a parameter
    Index earliest_variable = no_index;  // of a sweep; 0 for a parameter
  } dependence;

  Nodes nodes;
  Arena arena;
  Sources sources;            // the parameters and tensors that were read
  Buffer<Index> spare_slots;  // working memory for the next sweep
  NumberAdjoints number_adjoints;

  static Recording& open(Dtype dtype, bool shapes_only);
  void close();

  // Sets `differentiating`, and returns what it was.
  Index enter_rule(Index node) {
    nodes.op_of_number() = node == no_index ? &number_op : &literal_op;
    return std::exchange(differentiating, node);
  }

  template <class V = Var>
  TAPEGRAD_INLINE V at(Index index) const {
    return nodes.handle(index);
  }
  // The position of x, which must be on this tape.
  Index index_of(const std::derived_from<Handle> auto& x) {
    if (x.serial() == serial) return x.index();
    if constexpr (requires { x.site; }) return adopt(x, x.site);
    return adopt(x, caller);
  }

  // A node that has no value yet.
  TAPEGRAD_INLINE Index append(const auto& op, const auto& inputs, const Shape& shape,
                               const Settings& settings) {
    if (shape.rank() == 0 && (op.kernels.number || op.kernels.algebra == Algebra::reshape)) {
      const Index a = index_of(inputs.front());
      return nodes.push({&op, {a, inputs.size() == 2 ? index_of(inputs.back()) : no_index}, {}});
    }
    if (shape.rank() == 0 && op.kernels.algebra == Algebra::slice) {
      const Index position = Node::element_at + settings.as<SliceRange>().start;
      return nodes.push({&op, {index_of(inputs.front()), position}, {}});
    }
    Detail& detail = new_detail(inputs.size(), shape, settings);
    auto* next = const_cast<Index*>(detail.inputs.data());
    for (const auto& input : inputs) *next++ = index_of(input);
    return nodes.push({.op = &op, .operands = {Node::in_detail, 0}, .detail = &detail});
  }
  // Gives the newest node its value.
  void evaluate(Kind kind, const Kernels& kernels);

  // The leaves. Unless the tape has shapes only, they copy their values.
  Handle append_number(double value) { return append_number(*nodes.op_of_number(), value); }
  Handle append_number(const Op& op, double value);
  Handle append_tensor(const Tensor& value);
  Handle append_parameter(ParameterState& parameter);
  Handle append_leaf(const Op& op, Source source, const View& value, Dtype type,
                     std::byte* copy = nullptr);  // if there is one already

  Tensor value_of(Index node, Site site = {});
  double number_of(Index node, Site site = {}) {
    note_read(node);
    return dtype == f64 && !shapes_only && nodes[node].is_small() ? nodes[node].number
                                                                  : any_number_of(node, site);
  }
  void note_read(Index node) { dependence.latest_read = std::max(dependence.latest_read, node); }
  // Whether what is recorded next may depend on values.
  bool can_read() const { return !shapes_only && !dependence.is_in_body; }

  // Takes back the nodes since a mark.
  struct Mark {
    std::size_t nodes, reads;
    Arena::Mark arena;
  };
  Mark mark() const { return {nodes.size(), sources.reads.size(), arena.mark()}; }
  bool can_rewind(const Mark& to) const { return sources.reads.size() == to.reads; }
  void rewind(const Mark& to) {
    nodes.resize(to.nodes), arena.rewind(to.arena), twins_.forget_from(to.nodes);
  }
  std::size_t used_bytes() const { return nodes.size() * sizeof(Node) + arena.used_bytes(); }

 private:
  double any_number_of(Index node, Site site);
  Copies copies_;
  Twins twins_;
  unsigned small_uses_ = 0;  // in a row, of a large memory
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
