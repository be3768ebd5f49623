// The seeds step as a C++ programmer would write it: fixed sizes, plain loops, libm.
#include <cmath>

#include <tapegrad/core/tensor/random.hpp>

#include "workload.hpp"

namespace {

constexpr int inputs = 7, hidden = 10, outputs = 3, rows = 168;
constexpr double rate = 0.005;

struct Network {
  double w1[hidden][inputs], b1[hidden], w2[outputs][hidden], b2[outputs];

  double step(const double (&x)[inputs], const double (&t)[outputs]) {
    double z[hidden], h[hidden], d1[hidden] = {}, d2[outputs], loss = 0;
    for (int j = 0; j < hidden; ++j) {
      z[j] = b1[j];
      for (int i = 0; i < inputs; ++i) z[j] += w1[j][i] * x[i];
      h[j] = std::log(1 + std::exp(z[j]));
    }
    for (int k = 0; k < outputs; ++k) {
      d2[k] = b2[k] - t[k];
      for (int j = 0; j < hidden; ++j) d2[k] += w2[k][j] * h[j];
      loss += d2[k] * d2[k] / 2;
    }
    for (int j = 0; j < hidden; ++j) {
      for (int k = 0; k < outputs; ++k) d1[j] += w2[k][j] * d2[k];
      d1[j] /= 1 + std::exp(-z[j]);
    }
    for (int k = 0; k < outputs; ++k) {
      b2[k] -= rate * d2[k];
      for (int j = 0; j < hidden; ++j) w2[k][j] -= rate * d2[k] * h[j];
    }
    for (int j = 0; j < hidden; ++j) {
      b1[j] -= rate * d1[j];
      for (int i = 0; i < inputs; ++i) w1[j][i] -= rate * d1[j] * x[i];
    }
    return loss;
  }
};

void hand_loops(benchmark::State& state) {
  tapegrad::Random random(0);
  const auto fill = [&](auto& matrix) {
    for (auto& row : matrix) {
      for (double& value : row) value = random.uniform();
    }
  };
  Network net{};
  double x[rows][inputs], t[rows][outputs];
  fill(net.w1), fill(net.w2), fill(x), fill(t);
  for (auto _ : state) {
    double loss = 0;
    for (int row = 0; row < rows; ++row) loss += net.step(x[row], t[row]);
    benchmark::DoNotOptimize(loss);
  }
  count_steps(state, rows);
}
BENCHMARK(hand_loops)->Name("seeds/hand_loops")->UseRealTime();

}  // namespace
