#pragma once

#include <vector>

inline constexpr int rosenbrock_size = 1000;

template <class Number>
Number rosenbrock(const std::vector<Number>& x) {
  Number total = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    const Number valley = x[i + 1] - x[i] * x[i], offset = 1 - x[i];
    total += 100 * valley * valley + offset * offset;
  }
  return total;
}

inline std::vector<double> rosenbrock_start() {
  std::vector<double> x(rosenbrock_size, 1);
  for (std::size_t i = 0; i < x.size(); i += 2) x[i] = -1.2;
  return x;
}
