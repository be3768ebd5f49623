// An optimiser of your own is one rule, written with ops. It gets clipping, frozen parameters,
// saved state and compilation from its base class.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

// Adagrad: w -= lr g / sqrt(the sum of every g^2 so far).
class Adagrad : public tg::Optimizer {
 public:
  Adagrad(std::vector<tg::Parameter> parameters, double rate)
      : Optimizer(std::move(parameters), rate) {}

 private:
  Var update(std::size_t i, Var w, Var g) override {
    const Var total = squares_[i] + square(g);
    squares_[i].assign(total);
    return w - lr * g / (sqrt(total) + 1e-10);
  }

  std::vector<tg::Parameter> squares_ = state_like_parameters();
};

const tg::NamedOptimizer named{"adagrad", [](const tg::Recipe& recipe, auto parameters) {
                                 return std::make_unique<Adagrad>(parameters, recipe.lr);
                               }};

int main() {
  const tg::Tensor inputs({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1}), targets({4, 1}, {0, 1, 1, 0});
  const tg::Mlp net({2, 8, 1}, tg::tanh);
  Adagrad adagrad(net.parameters(), 0.2);
  auto step = tg::compile([&](Var x, Var target) {
    const Var loss = mse(net(x), target);
    adagrad.minimize(loss);
    return loss;
  });

  double loss = 0;
  for (int i = 0; i < 500; ++i) loss = step(inputs, targets).item();
  fmt::print("XOR after 500 steps of Adagrad: loss {:.1e}\n", loss);
  const tg::Dataset gate = tg::model_file("xor").dataset();
  const tg::Model model = tg::train("xor", gate, {{"optimizer", "adagrad"}});
  return loss < 1e-6 && model.predict(gate.x) == gate.y ? 0 : 1;
}
