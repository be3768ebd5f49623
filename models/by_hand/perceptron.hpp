// The perceptron rule, w += rate (t - y) x, written as a gradient: (y - t) x.
#pragma once

#include <vector>

namespace by_hand {

// The last weight is the threshold, whose input is -1.
inline std::vector<double> perceptron(const std::vector<double>& w, std::vector<double> x,
                                      double t) {
  x.push_back(-1);
  double sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += w[i] * x[i];
  const double y = sum > 0 ? 1 : 0;
  for (double& input : x) input *= y - t;
  return x;
}

}  // namespace by_hand
