// The gradients of the seeds network from the definition of a derivative.
#include <tapegrad/models/by_hand/seeds.hpp>

#include "kernel.hpp"

using namespace tutorial;

namespace {

int passes = 0;

double loss(const std::vector<Numbers>& weights) {
  ++passes;
  Numbers y = weights[3];
  for (std::size_t j = 0; j < 10; ++j) {
    double z = weights[1][j];
    for (std::size_t i = 0; i < 7; ++i) z += x[i] * weights[0][i * 10 + j];
    for (std::size_t k = 0; k < 3; ++k) y[k] += std::log(1 + std::exp(z)) * weights[2][j * 3 + k];
  }
  double total = 0;
  for (std::size_t k = 0; k < 3; ++k) total += 0.5 * (y[k] - t[k]) * (y[k] - t[k]);
  return total;
}

}  // namespace

int main() {
  std::vector<Numbers> weights = random_weights();
  const std::vector<Numbers> exact = by_hand::seeds(weights, x, t);
  double best = 1;
  for (const double step : {1e-1, 1e-4, 1e-12}) {
    double worst = 0;
    passes = 0;
    for (std::size_t p = 0; p < weights.size(); ++p) {
      for (std::size_t i = 0; i < weights[p].size(); ++i) {
        const double w = weights[p][i];
        weights[p][i] = w + step;
        const double above = loss(weights);
        weights[p][i] = w - step;
        const double slope = (above - loss(weights)) / (2 * step);
        weights[p][i] = w;
        worst = std::max(worst, std::abs(slope - exact[p][i]));
      }
    }
    fmt::print("step {:.0e}: {} forward passes, error {} 1e-6\n", step, passes,
               worst < 1e-6 ? "below" : "above");
    best = std::min(best, worst);
  }
  return best < 1e-6 ? 0 : 1;
}
