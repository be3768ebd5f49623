// A new activation in one struct: checked to order three, then used in a compiled network.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

// mish(x) = x tanh(softplus(x)).
struct Mish {
  static constexpr auto name = "mish";
  template <class V>
  static V value(V x) {
    return x * tanh(softplus(x));
  }
  template <class V>
  static V vjp(V g, V /*y*/, V x) {
    const V t = tanh(softplus(x));
    return g * (t + x * (1 - t * t) * sigmoid(x));
  }
};
Var mish(tg::Arg x) { return tg::elementwise<Mish>(x); }

const tg::NamedActivation named{"mish", mish};

int main() {
  const tg::CheckReport report = tg::check_gradients(mish, {tg::Random(0).uniform({20}, -6, 6)});
  fmt::print("{}\n", report);

  const tg::Tensor inputs({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1}), targets({4, 1}, {0, 1, 1, 0});
  const tg::Mlp net({2, 8, 1}, tg::activation_named("mish"), {.seed = 1});
  tg::Adam adam(net.parameters(), {.lr = 0.02});
  auto step = tg::compile([&](Var x, Var target) {
    const Var loss = mse(net(x), target);
    adam.minimize(loss);
    return loss;
  });
  double loss = 0;
  for (int i = 0; i < 500; ++i) loss = step(inputs, targets).item();
  fmt::print("XOR loss after 500 steps: {:.1e}\n", loss);
  return report.passed && loss < 1e-4 ? 0 : 1;
}
