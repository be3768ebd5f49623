// Backpropagation through time, for  h[t] = tanh(h[t-1] U + a[t])  from h[0] = 0, and
// L = 1/2 sum over t of |h[t] - target[t]|^2.
#pragma once

#include <cmath>
#include <vector>

namespace by_hand {

struct RecurrentGradients {
  std::vector<double> u, a;
};

// U is n by n. The inputs a and the targets have n numbers for each step.
inline RecurrentGradients recurrent(const std::vector<double>& u, std::size_t n,
                                    const std::vector<double>& a,
                                    const std::vector<double>& target) {
  const std::size_t steps = a.size() / n;
  std::vector<std::vector<double>> h(steps + 1, std::vector<double>(n));
  for (std::size_t t = 1; t <= steps; ++t) {
    for (std::size_t j = 0; j < n; ++j) {
      double z = a[(t - 1) * n + j];
      for (std::size_t i = 0; i < n; ++i) z += h[t - 1][i] * u[i * n + j];
      h[t][j] = std::tanh(z);
    }
  }
  RecurrentGradients d{std::vector<double>(u.size()), std::vector<double>(a.size())};
  std::vector<double> from_later(n);
  for (std::size_t t = steps; t >= 1; --t) {
    std::vector<double> for_earlier(n);
    for (std::size_t j = 0; j < n; ++j) {
      const double own = h[t][j] - target[(t - 1) * n + j];
      const double delta = d.a[(t - 1) * n + j] = (own + from_later[j]) * (1 - h[t][j] * h[t][j]);
      for (std::size_t i = 0; i < n; ++i) {
        d.u[i * n + j] += h[t - 1][i] * delta;
        for_earlier[i] += delta * u[i * n + j];
      }
    }
    from_later = for_earlier;
  }
  return d;
}

}  // namespace by_hand
