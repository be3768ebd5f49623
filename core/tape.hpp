// The tape: a list of immutable nodes, in the order in which they were computed. For
//
//   y = x * sin(x)          0: x
//                           1: sin       of node 0
//                           2: multiply  of nodes 0 and 1
//
// inputs always come before their users, so walking the list backwards visits every use of a value
// before the value itself. That is all the graph structure that differentiation needs.
#pragma once

#include <limits>
#include <span>

#include <tapegrad/core/recording/arena.hpp>
#include <tapegrad/core/recording/sources.hpp>
#include <tapegrad/core/tensor/view.hpp>
#include <tapegrad/core/var.hpp>

namespace tapegrad {

// What a tensor-valued node keeps in the tape's arena.
struct Detail {
  View value;
  Attributes attributes;
  std::span<const std::uint32_t> inputs;
};

// A scalar with at most two inputs fits in these 24 bytes. Any other node points to its Detail.
struct Node {
  static constexpr std::uint32_t no_input = std::numeric_limits<std::uint32_t>::max();
  static constexpr std::uint32_t in_detail = no_input - 1;

  const Op* op;
  std::array<std::uint32_t, 2> operands;
  union {
    double number;
    float number_f32;
    Detail* detail;
  };

  bool is_small() const { return operands[0] != in_detail; }
  const Shape& shape() const { return is_small() ? scalar_shape : detail->value.shape; }
  std::span<const std::uint32_t> inputs() const {
    if (!is_small()) return detail->inputs;
    return {operands.data(), std::size_t{operands[0] != no_input} + (operands[1] != no_input)};
  }
  // Calls visit(position, input). The tape may grow, and move this node, meanwhile.
  template <class Visit>
  [[gnu::always_inline]] void for_each_input(Visit visit) const {
    const auto [first, second] = operands;
    if (first == in_detail) {
      const std::span<const std::uint32_t> all = detail->inputs;
      for (std::size_t i = 0; i < all.size(); ++i) visit(i, all[i]);
    } else if (first != no_input) {
      visit(0, first);
      if (second != no_input) visit(1, second);
    }
  }
  View value() { return is_small() ? View{reinterpret_cast<std::byte*>(&number)} : detail->value; }

  static constexpr Shape scalar_shape{};
};

inline constexpr std::uint32_t not_plain = 1;  // no tape has this serial number

// The contents of a Tape. Each thread keeps its recordings and reuses their memory.
struct Recording {
  std::uint32_t serial = 0;
  std::uint32_t plain_serial = 0;  // equals serial while scalars may take the short way
  Dtype dtype = f64;
  bool shapes_only = false;  // nodes get no values; whoever asked computes them later
  Var differentiating;       // the node whose derivative rule is running, if any

  Buffer<Node> nodes;
  Arena arena;
  Sources sources;                    // the parameters and tensors that were read
  Buffer<std::uint32_t> spare_slots;  // working memory for the next sweep
  Site caller;                        // see Caller

  Recording* outer = nullptr;

  Var at(std::uint32_t index) const { return {serial, index}; }
  [[gnu::always_inline]] Var append(const Node& node) {
    return at(static_cast<std::uint32_t>(nodes.push_back(node)));
  }
  // The position of x, which must be on this tape.
  std::uint32_t index_of(const Arg& x) { return x.serial() == serial ? x.index() : adopt(x); }

 private:
  std::uint32_t adopt(const Arg& x);
};

namespace detail {
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Recording* innermost = nullptr;
[[noreturn]] void fail_without_tape();
inline constexpr const char* stale_var =
    "this Var is stale: its tape has ended or belongs to another thread; keep its value(), "
    "or use a tg::Parameter, which outlives tapes";
Recording* live_tape(std::uint32_t serial);  // null if it has ended or is another thread's
}  // namespace detail

inline Recording& current_tape() {
  if (!detail::innermost) detail::fail_without_tape();
  return *detail::innermost;
}

// While a Tape lives, the ops of this thread are recorded on it, in its precision. Tapes nest.
class Tape {
 public:
  struct ShapesOnly {};

  explicit Tape(Dtype dtype = f64);
  Tape(Dtype dtype, ShapesOnly);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  Dtype dtype() const { return recording_->dtype; }
  std::size_t size() const { return recording_->nodes.size(); }

 private:
  Recording* recording_;
};

inline constexpr Attributes no_attributes{};

// Appends one node and computes its value. Every op ends here.
Var record(const Op& op, std::span<const Arg> inputs, const Shape& shape,
           const Attributes& attributes = no_attributes);
inline Var record(const Op& op, std::initializer_list<Arg> inputs, const Shape& shape,
                  const Attributes& attributes = no_attributes) {
  return record(op, std::span(inputs), shape, attributes);
}

// Appends a node with no inputs, whose value `fill` writes.
Var record_leaf(const Op& op, const Shape& shape, const Attributes& attributes,
                FunctionRef<void(const View&)> fill);

// Attributes the nodes of a function that is composed of other ops to the line that called it.
class Caller {
 public:
  explicit Caller(const Arg& x) : tape_(current_tape()), previous_(tape_.caller) {
    if (previous_.line() == 0) tape_.caller = x.site;
  }
  Caller(const Caller&) = delete;
  ~Caller() { tape_.caller = previous_; }

 private:
  Recording& tape_;
  Site previous_;
};

// The line to name in an error about x.
inline Site site_of(const Arg& x) {
  const Recording* tape = detail::innermost;
  return tape && tape->caller.line() != 0 ? tape->caller : x.site;
}

}  // namespace tapegrad
