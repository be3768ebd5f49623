// Sweeps on plain numbers for as long as the nodes are single numbers with templated rules. From
// the first that is not, the ordinary sweep takes over, and the nodes that it adds are taken back.
#include <algorithm>

#include <tapegrad/core/backward/adjoints.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/gradient.hpp>

namespace tapegrad {
namespace {

bool is_reached(double adjoint) {
  return std::bit_cast<std::uint64_t>(adjoint) != std::bit_cast<std::uint64_t>(-0.0);
}

// Returns the position after the last node that is left for the ordinary sweep.
Index sweep_numbers(Node* nodes, double* adjoints, Index first, Index last) {
  for (Index i = last; i > first; --i) {
    if (!is_reached(adjoints[i])) continue;
    Node& node = nodes[i];
    if (const NumberRule rule = node.op->on_numbers; rule && node.shape().rank() == 0) {
      rule(node, adjoints[i], nodes, adjoints);
    } else if (node.op->kind != Kind::leaf) {
      return i + 1;
    }
  }
  return first;
}

}  // namespace

std::vector<double> gradient(Arg y, const WrtList& wrt) {
  Recording& tape = current_tape();
  if (tape.shapes_only)
    fail_at<NeedsValue>(y.site, "gradient gives numbers, so it cannot be compiled; use grad");
  if (y.size() != 1)
    fail_at(y.site, "gradient: the result has shape {}, not one number; sum it", y.shape());
  const std::size_t size = tape.nodes.size(), reads = tape.sources.reads.size();
  const Arena::Mark mark = tape.arena.mark();
  const Index last = tape.index_of(y);
  const std::vector<Var> x = wrt.seen_by(y);
  const Index first = Adjoints::mark_variables(y, last, x);

  tape.spare_numbers.resize(tape.nodes.size());
  double* const adjoints = tape.spare_numbers.data();
  std::fill_n(adjoints, last + 1, -0.0);
  adjoints[last] = 1;
  const bool is_plain = tape.dtype == f64 && !Observer::any() && y.shape().rank() == 0;
  const Index end = is_plain ? sweep_numbers(tape.nodes.data(), adjoints, first, last) : last + 1;

  std::vector<Var> rest;
  if (end > first) {
    Var total;
    for (Index i = first; i < end; ++i) {
      if (is_reached(adjoints[i])) total += adjoints[i] * tape.at(i);
    }
    rest = grad({total, y.site}, x);
  }
  std::vector<double> numbers;
  numbers.reserve(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (const Index node = x[i].index(); node < end && !rest.empty()) {
      for (const double slope : rest[i].value().to_vector()) numbers.push_back(slope);
    } else if (tape.nodes[node].is_small()) {
      numbers.push_back(node <= last ? adjoints[node] + 0.0 : 0);
    } else {
      numbers.resize(numbers.size() + x[i].size(), node <= last ? adjoints[node] + 0.0 : 0);
    }
  }
  if (tape.sources.reads.size() == reads) {  // or else a parameter's first read is among them
    tape.nodes.resize(size);
    tape.arena.rewind(mark);
  }
  return numbers;
}

}  // namespace tapegrad
