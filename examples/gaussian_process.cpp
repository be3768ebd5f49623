// Fits a Gaussian process: the length scale, signal and noise that make the data most likely.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

int main() {
  constexpr int n = 200;
  tg::Random random(1);
  const tg::Tensor x = random.uniform({n}, -4, 4), errors = random.normal({n});
  const tg::Tensor y = tg::compile([](Var at, Var e) { return sin(2 * at) + 0.1 * e; })(x, errors);

  const tg::Parameter logs(tg::Tensor::zeros({3}));
  const auto loss = [&] {
    const Var scales = exp(logs), gaps = (Var(x) - x.reshape({n, 1})) / scales[0];
    const Var covariance =
        square(scales[1]) * exp(-0.5 * square(gaps)) + square(scales[2]) * tg::eye(n);
    const Var l = cholesky(covariance);
    return 0.5 * sum(square(solve_triangular(l, y))) + sum(log(diagonal(l)));
  };
  const tg::SolverResult fit = tg::lbfgs({logs}, loss, {.tolerance = 1e-5});

  const double noise = std::exp(logs.value()[2]);
  fmt::print("{}\nlength scale {:.2f}, noise {:.3f} (truly 0.1)\n", fit.stop,
             std::exp(logs.value()[0]), noise);
  return fit.converged() && std::abs(noise - 0.1) < 0.02 ? 0 : 1;
}
