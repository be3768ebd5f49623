// Backpropagation by hand for a stack of tanh or logistic layers without biases, on one row.
#pragma once

#include <cmath>
#include <vector>

namespace by_hand {

// Each weight is [inputs][outputs], and the first has a row for the constant 1.
inline std::vector<std::vector<double>> xor_network(const std::vector<std::vector<double>>& weights,
                                                    const std::vector<double>& x,
                                                    const std::vector<double>& t, bool logistic) {
  const auto f = [&](double z) { return logistic ? 1 / (1 + std::exp(-z)) : std::tanh(z); };
  const auto slope = [&](double a) { return logistic ? a * (1 - a) : 1 - a * a; };

  std::vector<std::vector<double>> a{x};
  a[0].push_back(1);
  for (const std::vector<double>& w : weights) {
    std::vector<double> next(w.size() / a.back().size());
    for (std::size_t j = 0; j < next.size(); ++j) {
      for (std::size_t i = 0; i < a.back().size(); ++i)
        next[j] += a.back()[i] * w[i * next.size() + j];
      next[j] = f(next[j]);
    }
    a.push_back(next);
  }

  std::vector<double> d(t.size());
  for (std::size_t j = 0; j < t.size(); ++j) d[j] = (a.back()[j] - t[j]) * slope(a.back()[j]);
  std::vector<std::vector<double>> gradients = weights;
  for (std::size_t layer = weights.size(); layer-- > 0;) {
    std::vector<double> earlier(a[layer].size());
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      for (std::size_t j = 0; j < d.size(); ++j) {
        gradients[layer][i * d.size() + j] = a[layer][i] * d[j];
        earlier[i] += d[j] * weights[layer][i * d.size() + j];
      }
      earlier[i] *= slope(a[layer][i]);
    }
    d = earlier;
  }
  return gradients;
}

}  // namespace by_hand
