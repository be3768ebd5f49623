// An op of two inputs: the Snake activation, whose frequency is learned.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

// snake(x, a) = x + sin(a x)^2 / a.
struct Snake {
  static constexpr auto name = "snake";
  template <class V>
  static V value(V x, V a) {
    const V s = sin(a * x);
    return x + s * s / a;
  }
  template <class V>
  static V vjp(int k, V g, V y, V x, V a) {
    const V wave = sin(2 * a * x);
    return k == 0 ? g * (1 + wave) : g * (x * wave - (y - x)) / a;
  }
};
Var snake(tg::Arg x, tg::Arg a) { return tg::elementwise<Snake>(x, a); }

int main() {
  const tg::Tensor inputs = tg::Random(0).uniform({64}, -2, 2);
  const tg::CheckReport report = tg::check_gradients(snake, {inputs, tg::Tensor(1.3)});
  fmt::print("{}\n", report);

  // Recover the frequency 1.5 from x + (1 - cos 3x) / 3.
  const tg::Parameter frequency(tg::Tensor(1.0), "frequency");
  tg::Adam adam({frequency}, {.lr = 0.02});
  auto step = tg::compile(
      [&](Var x) { adam.minimize(mse(snake(x, frequency), x + (1 - cos(3 * x)) / 3)); });
  for (int i = 0; i < 400; ++i) step(inputs);
  const double learned = frequency.value().item();
  fmt::print("learned frequency: {:.6f}\n", learned);
  return report.passed && std::abs(learned - 1.5) < 1e-4 ? 0 : 1;
}
