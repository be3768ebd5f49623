// Sweeps on plain numbers through the nodes that are single numbers with templated rules. What
// reaches any other node is handed to the ordinary sweep, and the two results add up.
#include <algorithm>

#include <tapegrad/core/backward/adjoints.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/gradient.hpp>

namespace tapegrad {
namespace {

constexpr double unreached = -0.0;
bool is_reached(double adjoint) {
  return std::bit_cast<std::uint64_t>(adjoint) != std::bit_cast<std::uint64_t>(unreached);
}

// Runs the node's rule here, and not through its pointer, if its op is one of these.
template <class... F>
TAPEGRAD_INLINE bool run_common_rule(Node& node, double g, Node* nodes, double* adjoints) {
  return ((node.op == &Elementwise<F, Arg, Arg>::op &&
           (run_number_rule<F, 0, 1>(node, g, nodes, adjoints), true)) ||
          ...);
}

// The adjoints of the nodes that a sweep on numbers cannot pass through.
using Left = std::vector<std::pair<Index, double>>;
[[gnu::noinline]] void leave(Left& left, std::size_t node, double g) { left.emplace_back(node, g); }

// The last node is a single number, and so is every input that a rule on numbers has.
[[gnu::noinline]] void sweep_numbers(Node* nodes, double* adjoints, const Reach& reach,
                                     Left& left) {
  const auto pass_on = [&left, nodes, adjoints](std::size_t i) __attribute__((always_inline)) {
    Node& node = nodes[i];
    const double g = adjoints[i];
    if (node.operands[0] == no_index || !is_reached(g)) return;
    if (run_common_rule<Multiply, Add, Subtract>(node, g, nodes, adjoints)) return;
    if (node.op->on_numbers) return node.op->on_numbers(node, g, nodes, adjoints);
    if (node.op->kind != Kind::leaf) leave(left, i, std::exchange(adjoints[i], unreached));
  };
  for (const Index i : reach.few) pass_on(i);
  if (!reach.few.empty()) return;
  for (std::size_t i = reach.last + 1, first = reach.first; i-- > first;) pass_on(i);
}

class NumberSweep {
 public:
  NumberSweep(const Arg& y, std::span<const Var> wrt) : reach_(y, wrt) {
    if (y.size() != 1)
      fail_at(y.site, "gradient: the result has shape {}, not one number; sum it", y.shape());
    tape_.note_read(reach_.last);
    tape_.spare_numbers.resize(reach_.last + 1);
    double* const adjoints = tape_.spare_numbers.data();
    reach_.for_each([=](std::size_t node) { adjoints[node] = unreached; });
    for (const Var x : wrt) {
      if (x.index() <= reach_.last) adjoints[x.index()] = unreached;
    }

    Left left;
    if (tape_.dtype == f64 && y.shape().rank() == 0 && !Observer::any()) {
      adjoints[reach_.last] = 1;
      sweep_numbers(tape_.nodes.data(), adjoints, reach_, left);
    } else {
      left = {{reach_.last, 1}};
    }
    if (left.empty()) return;
    // Its rules may start sweeps of their own, so the numbers are put by.
    Buffer<double> numbers;
    numbers.swap(tape_.spare_numbers);
    Var total;
    for (const auto& [node, g] : left) total += g * tape_.at(node);
    rest.resize(wrt.size());
    sweep({total, y.site}, seed_of_one(total), wrt, rest, !Observer::any());
    numbers.swap(tape_.spare_numbers);
  }

  // The part of x's adjoint that came through numbers alone.
  double of(Var x) const {
    return x.index() <= reach_.last ? tape_.spare_numbers[x.index()] : unreached;
  }
  std::vector<Var> rest;  // of each variable's; empty if there is none

 private:
  Recording& tape_ = current_tape();
  const Reach reach_;
};

}  // namespace

std::vector<double> detail::gradient(const Arg& y, std::span<const Var> wrt) {
  Recording& tape = current_tape();
  if (tape.shapes_only)
    fail_at<NeedsValue>(y.site, "gradient gives numbers, so it cannot be compiled; use grad");
  const Recording::Mark start = tape.mark();
  const NumberSweep adjoints(y, wrt);
  std::vector<double> numbers;
  numbers.reserve(wrt.size());
  for (std::size_t i = 0; i < wrt.size(); ++i) {
    const double direct = adjoints.of(wrt[i]) + 0.0;
    if (!adjoints.rest.empty()) {
      for (const double slope : adjoints.rest[i].value().to_vector())
        numbers.push_back(direct + slope);
    } else if (const Node& node = tape.nodes[wrt[i].index()]; node.is_small()) {
      numbers.push_back(direct);
    } else {
      numbers.resize(numbers.size() + node.shape().size(), direct);
    }
  }
  if (tape.can_rewind(start)) tape.rewind(start);
  return numbers;
}

void detail::first_derivatives(const Arg& y, std::span<const Var> wrt, std::span<Var> gradients) {
  const Recording& tape = current_tape();
  constexpr std::size_t fewest_nodes = 256;  // to make up for setting out
  if (Observer::any() || y.size() != 1) return grad(y, wrt, gradients);
  if (!tape.can_read() || tape.nodes.size() < fewest_nodes)
    return sweep(y, seed_of_one(y), wrt, gradients, true);
  const NumberSweep adjoints(y, wrt);
  for (std::size_t i = 0; i < wrt.size(); ++i) {
    const Var rest = adjoints.rest.empty() ? Var{} : adjoints.rest[i];
    const double direct = adjoints.of(wrt[i]);
    gradients[i] = is_reached(direct) ? rest + direct : rest;
  }
}

}  // namespace tapegrad
