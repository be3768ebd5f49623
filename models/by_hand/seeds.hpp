// Backpropagation by hand for one softplus hidden layer and L = 1/2 sum (y - t)^2, on one row.
#pragma once

#include <cmath>
#include <vector>

namespace by_hand {

// The parameters are W1, b1, W2, b2, each weight as [inputs][outputs]. So are the gradients.
inline std::vector<std::vector<double>> seeds(const std::vector<std::vector<double>>& parameters,
                                              const std::vector<double>& x,
                                              const std::vector<double>& t) {
  const auto &w1 = parameters[0], &b1 = parameters[1], &w2 = parameters[2], &b2 = parameters[3];
  const std::size_t inputs = x.size(), hidden = b1.size(), outputs = t.size();

  std::vector<double> z = b1, h(hidden), y = b2;
  for (std::size_t j = 0; j < hidden; ++j) {
    for (std::size_t i = 0; i < inputs; ++i) z[j] += x[i] * w1[i * hidden + j];
    h[j] = std::log(1 + std::exp(z[j]));
    for (std::size_t k = 0; k < outputs; ++k) y[k] += h[j] * w2[j * outputs + k];
  }

  std::vector<double> d2(outputs), d1(hidden), dw2(w2.size()), dw1(w1.size());
  for (std::size_t k = 0; k < outputs; ++k) d2[k] = y[k] - t[k];
  for (std::size_t j = 0; j < hidden; ++j) {
    for (std::size_t k = 0; k < outputs; ++k) {
      dw2[j * outputs + k] = h[j] * d2[k];
      d1[j] += w2[j * outputs + k] * d2[k];
    }
    d1[j] /= 1 + std::exp(-z[j]);  // times sigmoid(z)
    for (std::size_t i = 0; i < inputs; ++i) dw1[i * hidden + j] = x[i] * d1[j];
  }
  return {dw1, d1, dw2, d2};
}

}  // namespace by_hand
