// A regulariser as a plain function, checked against a gradient derived by hand.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

// |W^T W - I|^2, which is 0 when the columns of W are orthonormal.
Var orthogonality(tg::Arg w) {
  return sum(square(matmul(transpose(w), w) - tg::eye(w.shape().cols())));
}

// Its gradient is 4 (W W^T W - W).
tg::Tensor gradient_by_hand(const tg::Tensor& w) {
  const tg::Tape tape;
  return (4 * (tg::matmul(w, tg::matmul(tg::transpose(w), w)) - w)).value();
}

int main() {
  const tg::Parameter w(tg::Random(0).uniform({6, 3}, -1, 1), "W");
  const tg::CheckReport report = tg::check_gradients([&] { return orthogonality(w); }, {w},
                                                     {.by_hand = {gradient_by_hand(w.value())}});
  fmt::print("{}\n", report);

  tg::Sgd sgd({w}, {.lr = 0.02});
  double penalty = 0;
  for (int i = 0; i < 300; ++i) {
    const tg::Tape tape;
    const Var loss = orthogonality(w);
    sgd.minimize(loss);
    penalty = loss.item();
  }
  fmt::print("penalty after 300 steps: {:.1e}\n", penalty);
  return report.passed && penalty < 1e-12 ? 0 : 1;
}
