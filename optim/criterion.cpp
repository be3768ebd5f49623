#include <algorithm>

#include <tapegrad/ops/losses.hpp>
#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/reduce.hpp>
#include <tapegrad/optim/criterion.hpp>

namespace tapegrad {
namespace {

using PlainLoss = Var (*)(Arg, Arg);
struct KnownLoss {
  PlainLoss whole, each;
  bool is_mean = true;
};

const KnownLoss* known_loss(const Loss& loss) {
  static const std::array<KnownLoss, 6> all{{
      {mse, [](Arg y, Arg t) { return square(y - t); }},
      {half_sse, [](Arg y, Arg t) { return 0.5 * square(y - t); }, false},
      {mae, [](Arg y, Arg t) { return abs(y - t); }},
      {huber, [](Arg y, Arg t) { return huber_each(y, t, 1); }},
      {cross_entropy, cross_entropy_each},
      {binary_cross_entropy_with_logits, binary_cross_entropy_each},
  }};
  const PlainLoss* function = loss.target<PlainLoss>();
  const auto found = std::ranges::find(all, function ? *function : nullptr, &KnownLoss::whole);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

Var weighted(const Loss& loss, Arg prediction, Arg target, Var weights) {
  const Var plain = loss(prediction, target);  // which checks the shapes
  if (!weights.is_recorded()) return plain;
  const KnownLoss* known = known_loss(loss);
  if (!known) {
    fail(
        "weights for rows or classes need one of the library's losses, or an objective that uses "
        "them itself");
  }
  const Var each = known->each(prediction, target);
  const Var terms = reshape(each, {weights.size(), -1}) * reshape(weights, {-1, 1});
  return known->is_mean ? mean(terms) : sum(terms);
}

detail::Criterion detail::Criterion::of(const Module& network, const Loss& loss) {
  return {.loss = [&](Var x, Var target,
                      Var weights) { return weighted(loss, network(x), target, weights); },
          .is_built_in = network.is_built_in() && known_loss(loss)};
}

}  // namespace tapegrad
