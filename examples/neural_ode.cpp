// One Runge-Kutta solver, written for any number type, differentiated with scalars and then with a
// network inside it.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

// y(1), where dy/dt = f(y).
template <class T, class F>
T solve(F f, T y, int steps) {
  const double h = 1.0 / steps;
  for (int i = 0; i < steps; ++i) {
    const T k1 = f(y), k2 = f(y + h / 2 * k1), k3 = f(y + h / 2 * k2), k4 = f(y + h * k3);
    y += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  }
  return y;
}

// Decay at rate k ends at e^-k, so its slope in k is -e^-k.
bool decay_has_the_right_slope() {
  const tg::Tape tape;
  const Var k = tg::variable(0.7);
  const double slope = grad(solve([&](Var y) { return -k * y; }, Var(1), 100), k).item();
  fmt::print("slope {:.9f}, exactly {:.9f}\n", slope, -std::exp(-0.7));
  return std::abs(slope + std::exp(-0.7)) < 1e-9;
}

int main() {
  // Learn a flow that turns the plane by one radian.
  const tg::Tensor starts = tg::Random(0).uniform({32, 2}, -1, 1);
  const tg::Tensor turn({2, 2}, {std::cos(1), std::sin(1), -std::sin(1), std::cos(1)});
  const tg::Mlp field({2, 16, 2}, tg::tanh, {.seed = 1});
  const auto loss = [&] {
    return mse(solve(std::cref(field), Var(starts), 4), tg::matmul(starts, turn));
  };

  const tg::CheckReport report = tg::check_gradients(loss, field.parameters(), {.order = 2});
  fmt::print("{}\n", report);

  tg::Adam adam(field.parameters(), {.lr = 0.02});
  auto step = tg::compile([&] {
    const Var error = loss();
    adam.minimize(error);
    return error;
  });
  double error = 0;
  for (int i = 0; i < 500; ++i) error = step().item();
  fmt::print("loss after 500 steps: {:.1e}\n", error);
  return decay_has_the_right_slope() && report.passed && error < 1e-3 ? 0 : 1;
}
