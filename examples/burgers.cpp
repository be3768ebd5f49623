// A physics-informed network for Burgers' equation,
//
//   u_t + u u_x = nu u_xx,   u(0, x) = -sin(pi x),   u(t, -1) = u(t, 1) = 0,   nu = 0.01 / pi,
//
// whose solution steepens into a shock at x = 0. The network sees no solution values: its loss is
// the equation's residual, from derivatives of the network with respect to its own inputs.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using std::numbers::pi;
using tg::Var;

namespace {

constexpr double nu = 0.01 / pi;

// The Cole-Hopf solution: the mean of -sin(pi y) over y = x - sqrt(4 nu t) z, with the weights
// exp(-z^2 - cos(pi y) / (2 pi nu)).
Var exact(Var t, Var x) {
  std::vector<double> nodes;
  for (int i = -120; i <= 120; ++i) nodes.push_back(i / 10.0);
  const Var z = tg::Tensor({nodes.size()}, nodes), y = x - sqrt(4 * nu * t) * z;
  return sum(-sin(pi * y) * softmax(-square(z) - cos(pi * y) / (2 * pi * nu)), 1, true);
}

// Points that cover the domain evenly, in the R2 sequence, then drawn towards the shock.
std::pair<tg::Tensor, tg::Tensor> training_points(std::size_t count) {
  constexpr double plastic = 1.324717957244746;
  std::vector<double> t(count), x(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double n = static_cast<double>(i) + 0.5, s = 2 * std::fmod(n / plastic / plastic, 1) - 1;
    t[i] = std::fmod(n / plastic, 1);
    x[i] = s * (0.3 + 0.7 * s * s);
  }
  return {{{count, 1}, t}, {{count, 1}, x}};
}

// Glorot's weights, and biases of zero.
tg::Tensor glorot(const tg::Shape& shape, std::size_t inputs, tg::Random& random) {
  if (shape.rank() == 1) return tg::Tensor::zeros(shape);
  const double bound = std::sqrt(6.0 / static_cast<double>(inputs + shape.cols()));
  return random.uniform(shape, -bound, bound);
}

// The relative L2 error on a grid of 101 times and 256 positions.
double error_of(const std::function<Var(Var, Var)>& solution) {
  std::vector<double> positions(256);
  for (std::size_t i = 0; i < positions.size(); ++i)
    positions[i] = static_cast<double>(i) / 127.5 - 1;
  double wrong = 0, total = 0;
  for (int time = 0; time <= 100; ++time) {
    const tg::Tape tape;
    const Var x = tg::Tensor({256, 1}, positions), t = tg::Tensor::full(x.shape(), time / 100.0);
    const Var u = exact(t, x);
    wrong += sum(square(solution(t, x) - u)).item();
    total += sum(square(u)).item();
  }
  return std::sqrt(wrong / total);
}

}  // namespace

int main() {
  const tg::Mlp net({2, 16, 16, 16, 16, 1}, tg::tanh, {.dtype = tg::f32, .init = glorot});
  // The initial and boundary values hold by construction. Stretching x helps to form the shock.
  const auto solution = [&](Var t, Var x) {
    return -sin(pi * x) + t * (1 - square(x)) * net(tg::concat({2 * t - 1, 10 * x}, 1));
  };

  const auto points = training_points(3000);
  const auto loss = [&] {
    const Var t = points.first, x = points.second, u = solution(t, x);
    const auto [u_t, u_x] = tg::grad(sum(u), {t, x});  // each row of u depends on its point alone
    const Var u_xx = grad(sum(u_x), x);
    return mean(square(u_t + u * u_x - nu * u_xx));
  };

  tg::Adam adam(net.parameters(), {.lr = 0.01});
  auto step = tg::compile([&] { adam.minimize(loss()); }, tg::f32);
  for (int i = 0; i < 500; ++i) step();
  fmt::print("Adam: 500 steps, relative L2 error {:.1e}\n", error_of(solution));

  const auto result = tg::lbfgs(net.parameters(), loss, {.max_iterations = 2500, .history = 100});
  fmt::print("L-BFGS: {} iterations, loss {:.1e}; {}\n", result.iterations, result.loss,
             result.stop);

  const double error = error_of(solution);
  fmt::print("Relative L2 error against the exact solution: {:.1e}\n", error);
  return error < 1e-2 ? 0 : 1;
}
