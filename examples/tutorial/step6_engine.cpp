// The seeds network on the real tape, which prints the derivation that step 2 did by hand.
#include <tapegrad/models/by_hand/seeds.hpp>
#include <tapegrad/tapegrad.hpp>

#include "kernel.hpp"

namespace tg = tapegrad;

int main() {
  const auto weights = tutorial::random_weights();
  const tg::Parameter w1(tg::Tensor({7, 10}, weights[0]), "W1"),
      b1(tg::Tensor({10}, weights[1]), "b1");
  const tg::Parameter w2(tg::Tensor({10, 3}, weights[2]), "W2"),
      b2(tg::Tensor({3}, weights[3]), "b2");

  const auto loss = [&] {
    const tg::Var x = tg::variable(tg::Tensor({1, 7}, tutorial::x)).named("x");
    const tg::Var t = tg::variable(tg::Tensor({1, 3}, tutorial::t)).named("t");
    const tg::Var z = (matmul(x, w1) + b1).named("z");
    const tg::Var h = softplus(z).named("h");
    const tg::Var y = (matmul(h, w2) + b2).named("y");
    return half_sse(y, t);
  };
  fmt::print("{}\n", tg::explain(loss, {.columns = true}));

  const tg::Tape tape;
  const std::vector<tg::Var> gradients = tg::grad(loss(), std::vector{w1, b1, w2, b2});

  const auto exact = by_hand::seeds(weights, tutorial::x, tutorial::t);
  for (std::size_t p = 0; p < exact.size(); ++p) {
    const tg::Var error = gradients[p] - tg::Tensor(gradients[p].shape(), exact[p]);
    if (!(max(abs(error)).item() < 1e-12)) return 1;
  }
}
