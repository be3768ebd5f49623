// Sweeps on plain numbers through the nodes that are single numbers with templated rules. What
// reaches any other node is handed to the ordinary sweep, and the two results add up.
#include <algorithm>
#include <map>
#include <ranges>

#include <tapegrad/core/backward/adjoints.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/gradient.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

// The adjoints of the nodes that a sweep on numbers cannot pass through.
class Left {
 public:
  explicit Left(const Bounds& bounds) : bounds_(bounds) {}
  bool empty() const { return numbers_.empty() && tensors_.empty(); }

  void add(Index node, double g) { numbers_.emplace_back(node, g); }
  // Takes the adjoint g away from a node. An element keeps its own, and gives its tensor a copy.
  [[gnu::noinline]] void take(const Node* nodes, Index at, double& g) {
    const Node& node = nodes[at];
    has_elements_ |= node.is_element();
    if (!node.is_element()) return add(at, std::exchange(g, NumberAdjoints::unreached));
    const auto [whole, position] = source_of(nodes, node);
    // Each element may have a view of its own, and those the ordinary sweep brings together.
    if (is_rearrangement(nodes[whole])) return add(at, std::exchange(g, NumberAdjoints::unreached));
    if (whole < bounds_.first) return;
    if (whole != latest_) {
      const std::size_t size = nodes[latest_ = whole].shape().size();
      slopes_ = tensors_.try_emplace(whole, size, NumberAdjoints::unreached).first->second.data();
    }
    slopes_[position] = NumberAdjoints::plus(slopes_[position], g);
  }

  // Whether nothing lies behind what was left.
  bool has_only_leaves(const Recording& tape) const {
    const auto is_leaf = [&](Index node) { return tape.nodes[node].inputs().empty(); };
    return numbers_.empty() && std::ranges::all_of(tensors_ | std::views::keys, is_leaf);
  }
  // The adjoints of a tensor's elements; null if none was reached.
  const double* of(Index tensor) const {
    const auto found = tensors_.find(tensor);
    return found == tensors_.end() ? nullptr : found->second.data();
  }

  // Whether `total` may give a slope of 0 to an element that has none, beside one that it reaches.
  bool has_elements() const { return has_elements_; }
  // A sum whose slope in each of those nodes is its adjoint.
  Var total(const Recording& tape) const {
    Var total;
    for (const auto& [node, g] : numbers_) total += g * tape.at(node);
    for (const auto& [node, slopes] : tensors_)
      total += sum_to(tape.at(node) * Tensor(tape.nodes[node].shape(), slopes), {});
    return total;
  }

 private:
  // The tensor m of m[i][j], and the element's flat position in it. No variable is passed over.
  std::pair<Index, std::size_t> source_of(const Node* nodes, const Node& element) const {
    std::size_t position = element.position();
    for (Index at = element.operands[0];; at = nodes[at].inputs()[0]) {
      const Node& node = nodes[at];
      const auto [axis, start, step] = node.settings().as<SliceRange>();
      const bool is_rows = node.op == &slice_op && axis == 0 && step == 1;
      if (at <= bounds_.latest_variable || (!is_rows && node.op != &reshape_op) ||
          nodes[node.inputs()[0]].shape().rank() == 0)
        return {at, position};
      if (is_rows) position += start * (node.shape().size() / node.shape()[0]);
    }
  }

  const Bounds& bounds_;
  bool has_elements_ = false;
  std::vector<std::pair<Index, double>> numbers_;
  std::map<Index, std::vector<double>> tensors_;
  Index latest_ = no_index;  // of those, and its adjoints
  double* slopes_ = nullptr;
};

// The rules of the ops F run here, and not through their pointers. The last node is a single
// number, and so is every input that a rule on numbers has.
template <class... F>
[[gnu::noinline]] void sweep_numbers(Node* nodes, NumberAdjoints& adjoints, const Bounds& bounds,
                                     Left& left) {
  const NumberAdjoints::Sums sums = adjoints.sums();
  const auto take_turn = [&] [[gnu::always_inline]] (Node & node, double g, double& slot,
                                                     NextAdjoint next) {
    slot = g;
    if (node.operands[0] == no_index || !NumberAdjoints::is_reached(g)) return next.value;
    if (((node.op == &Elementwise<F, Arg, Arg>::op &&
          (next.value = run_number_rule<F, 0, 1>(node, g, nodes, sums, next), true)) ||
         ...))
      return next.value;
    if (node.op->on_numbers) return node.op->on_numbers(node, g, nodes, sums, next);
    if (node.op->kind != Kind::leaf) left.take(nodes, static_cast<Index>(&node - nodes), slot);
    return next.value;
  };
  while (const auto page = adjoints.next_page(bounds.latest_variable)) {
    if (page->end <= bounds.first) return;
    const std::size_t first = std::max<std::size_t>(page->first, bounds.first);
    std::size_t i = page->end - 1;
    double* slot = page->adjoints + (i - page->first);
    double g = *slot;
    for (Node* node = nodes + i; i > first; --i, --slot, --node) {
      fetch_ahead(node, -2048);  // rules read earlier nodes, before the processor would think of it
      g = take_turn(*node, g, *slot, {i - 1, slot[-1]});
    }
    take_turn(nodes[i], g, *slot, {no_index, 0});  // the next one is on another page
  }
}

bool has_nan(Var x) {
  return std::ranges::any_of(x.value().to_vector(), [](double each) { return std::isnan(each); });
}

class NumberSweep {
 public:
  NumberSweep(const Arg& y, std::span<const Var> wrt) : y_(y), wrt_(wrt) {
    if (y.size() != 1)
      fail_at(y.site, "gradient: the result has shape {}, not one number; sum it", y.shape());
    tape_.note_read(bounds_.last);
    adjoints_.start(bounds_.last);
    if (tape_.dtype == f64 && y.shape().rank() == 0 && !Observer::any()) {
      adjoints_.sums().add(bounds_.last, 1);
      sweep_numbers<Multiply, Add, Subtract, Divide>(tape_.nodes.data(), adjoints_, bounds_, left_);
    } else {
      left_.add(bounds_.last, 1);
    }
  }

  // All elements of the variables, in order. Adding 0 turns the -0 of an unreached one into 0.
  std::vector<double> numbers() const {
    std::vector<double> all;
    if (!left_.has_only_leaves(tape_)) {
      const auto [direct, rest] = finish();
      for (std::size_t i = 0; i < wrt_.size(); ++i) {
        for (const double slope : rest[i].value().to_vector())
          all.push_back(direct[i] + 0.0 + slope);
      }
      return all;
    }
    all.resize(wrt_.size());
    for (std::size_t count = 0; const Var& x : wrt_) {
      if (x.holds_number()) {
        all[count++] = of(x) + 0.0;
        continue;
      }
      const std::size_t size = x.size();
      all.resize(all.size() - 1 + size);
      if (const double* slopes = left_.of(x.index()))
        std::transform(slopes, slopes + size, &all[count], [](double g) { return g + 0.0; });
      count += size;
    }
    return all;
  }

  // For each variable, the part of its adjoint that came through numbers alone, and the rest, which
  // is Var{} if nothing was left.
  std::pair<std::vector<double>, std::vector<Var>> finish() const {
    std::vector<double> direct(wrt_.size());  // first, as rules may start sweeps of their own
    std::ranges::transform(wrt_, direct.begin(), [&](const Var& x) { return of(x); });
    std::vector<Var> rest(wrt_.size());
    const Var total = left_.total(tape_);
    if (!left_.empty()) sweep({total, y_.site}, seed_of_one(total), wrt_, rest, !Observer::any());
    // An unused element may lie in a branch not taken, which only the ordinary sweep keeps at 0.
    if (!left_.empty() && left_.has_elements() && std::ranges::any_of(rest, has_nan)) {
      std::ranges::fill(direct, NumberAdjoints::unreached);
      sweep(y_, seed_of_one(y_), wrt_, rest, true);
    }
    return {std::move(direct), std::move(rest)};
  }

 private:
  double of(const Var& x) const { return adjoints_.of(x.index()); }  // until the next sweep

  Recording& tape_ = current_tape();
  NumberAdjoints& adjoints_ = tape_.number_adjoints;
  const Arg& y_;
  const std::span<const Var> wrt_;
  const Bounds bounds_{y_, wrt_};
  Left left_{bounds_};
};

}  // namespace

std::vector<double> detail::gradient(const Arg& y, std::span<const Var> wrt) {
  Recording& tape = current_tape();
  if (tape.shapes_only)
    fail_at<NeedsValue>(y.site, "gradient gives numbers, so it cannot be compiled; use grad");
  const Recording::Mark start = tape.mark();
  std::vector<double> numbers = NumberSweep(y, wrt).numbers();
  if (tape.can_rewind(start)) tape.rewind(start);
  return numbers;
}

void detail::first_derivatives(const Arg& y, std::span<const Var> wrt, std::span<Var> gradients) {
  const Recording& tape = current_tape();
  constexpr std::size_t fewest_nodes = 256;  // to make up for setting out
  if (Observer::any() || y.size() != 1) return grad(y, wrt, gradients);
  if (!tape.can_read() || tape.nodes.size() < fewest_nodes)
    return sweep(y, seed_of_one(y), wrt, gradients, true);
  const auto [direct, rest] = NumberSweep(y, wrt).finish();
  for (std::size_t i = 0; i < wrt.size(); ++i) {
    gradients[i] = NumberAdjoints::is_reached(direct[i]) ? rest[i] + direct[i] : rest[i];
    // Behind a branch that lost, a variable is connected all the same, and momentum still moves it.
    // Only the ordinary sweep tells the two apart.
    if (is_unconnected(gradients[i]) && wrt[i].index() < y.index())
      return sweep(y, seed_of_one(y), wrt, gradients, true);
  }
}

}  // namespace tapegrad
