// The library in three steps: a derivative, a compiled training step, and the training loop.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

double second_derivative() {
  tg::Tape tape;
  tg::Var x = tg::variable(3.0);
  tg::Var y = 0.5 * x * sin(x);
  double curvature = tg::grad(tg::grad(y, x), x).item();
  return curvature;
}

double own_loop(const tg::Tensor& inputs, const tg::Tensor& targets) {
  tg::Mlp net({2, 8, 1}, tg::tanh);
  tg::Adam adam(net.parameters(), {.lr = 0.01});
  auto step = tg::compile([&](tg::Var x, tg::Var target) {
    tg::Var loss = mse(net(x), target);
    adam.minimize(loss);
    return loss;
  });
  for (int i = 0; i < 1000; ++i) step(inputs, targets);
  return step(inputs, targets).item();
}

double library_loop(const tg::Examples& training, const tg::Examples& held_out) {
  tg::Mlp net({2, 8, 1}, tg::tanh);
  tg::AdamW adam(net.parameters(), {.lr = 0.01});
  const tg::History history = tg::fit(net, adam, tg::mse, training,
                                      {.epochs = 1000,
                                       .batch = 4,
                                       .schedule = tg::cosine_decay(1000),
                                       .penalties = {tg::l1(1e-5)},
                                       .validation = held_out,
                                       .patience = 100});
  return history.loss();
}

int main() {
  const tg::Examples gate{tg::Tensor({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1}),
                          tg::Tensor({4, 1}, {0, 1, 1, 0})};
  const double curvature = second_derivative();
  const double first = own_loop(gate.x, gate.y), second = library_loop(gate, gate);
  fmt::print("y'' = {:.6f}; XOR losses {:.1e} and {:.1e}\n", curvature, first, second);
  const bool right = std::abs(curvature - (std::cos(3.0) - 1.5 * std::sin(3.0))) < 1e-12;
  return right && first < 1e-3 && second < 1e-3 ? 0 : 1;
}
