#include <algorithm>

#include <tapegrad/core/backward/fused.hpp>

namespace tapegrad {

Var values_only_rule(std::size_t /*k*/, Var /*g*/, Var /*y*/) {
  fail(
      "the gradients of minimize are values, and cannot be differentiated again; take them with "
      "grad, and pass them to step");
}

Var fused_rule(std::size_t k, Var g, Var y) {
  const Recording& tape = current_tape();
  const Op& op = y.op();
  const std::size_t count = y.input_count() + 2;
  std::array<Arg, 4> inputs{g, y, y.input(0), y.input(count - 3)};
  // The steps of a tiny rule are best left apart: those that do not wait for g can run early.
  constexpr std::size_t largest_tiny = 64;
  if (g.shape() != y.shape() || y.size() <= largest_tiny) return op.vjp(k, g, y);
  if (tape.can_read()) {
    // On vectors, "no gradient" looks like zeros. So the rule is first asked about one number.
    const Var one = 1.0;
    const std::array<Arg, 2> ones{one, one};
    if (!op.vjp(k, one, record(op, std::span(ones).first(count - 2), {}, y.settings()))
             .is_recorded())
      return {};
  } else {
    // A plan gains if it knows what the rule does not read.
    const std::size_t start = tape.nodes.size();
    const Var apart = op.vjp(k, g, y);
    const std::span made(tape.nodes.data() + start, tape.nodes.size() - start);
    const auto is_pass = [](const Node& node) { return !node.is_small(); };
    if (!apart.is_recorded() || std::ranges::count_if(made, is_pass) < 2) return apart;
    for (Arg& x : std::span(inputs).subspan(1)) {
      const auto reads = [&](const Node& node) { return node.reads(x.index()); };
      if (std::ranges::none_of(made, reads)) x = g;
    }
  }
  return record(op.slopes[k], std::span(inputs.data(), count), y.shape(), y.settings());
}

}  // namespace tapegrad
