// Mixes an op that is compiled with the consumer's flags with ops that have the library's.
#include "bump.hpp"

namespace {

// The slope of tanh(bump(x + b)), eager and compiled, against the formula. The widths fall on both
// sides of each vector size.
double largest_error(tg::Dtype dtype) {
  const auto slope = [](tg::Var x, tg::Var b) { return tg::grad(sum(tanh(bump(x + b))), x); };
  auto compiled = tg::compile(slope);
  double largest = 0;
  for (const std::size_t cols : {1, 2, 3, 5, 8, 17, 33}) {
    const tg::Tensor x = tg::Random(cols).uniform({7, cols}, -2, 2, dtype);
    const tg::Tensor b = tg::Random(0).uniform({cols}, -1, 1, dtype);
    const tg::Tensor replayed = compiled(x, b);
    const tg::Tape tape{dtype};
    for (const tg::Tensor& found : {replayed, slope(tg::variable(x), tg::variable(b)).value()}) {
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double z = x[i] + b[i % cols], y = std::exp(-z * z);
        const double error = std::abs(found[i] + 2 * z * y / std::pow(std::cosh(y), 2));
        largest = std::max(largest, std::isnan(error) ? HUGE_VAL : error);
      }
    }
  }
  return largest;
}

double xor_loss() {
  const tg::Tensor inputs({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1}), targets({4, 1}, {0, 1, 1, 0});
  const tg::Mlp net({2, 9, 1}, bump, {.seed = 1});
  tg::Adam adam(net.parameters(), {.lr = 0.02});
  auto step = tg::compile([&](tg::Var x, tg::Var target) {
    const tg::Var loss = mse(net(x), target);
    adam.minimize(loss);
    return loss;
  });
  for (int i = 0; i < 400; ++i) step(inputs, targets);
  return step(inputs, targets).item();
}

}  // namespace

int main() {
  const double single = largest_error(tg::f32), twice = largest_error(tg::f64), loss = xor_loss();
  fmt::print("errors {:.0e} in f32 and {:.0e} in f64; XOR loss {:.0e}\n", single, twice, loss);
  return single < 1e-5 && twice < 1e-13 && loss < 1e-6 ? 0 : 1;
}
