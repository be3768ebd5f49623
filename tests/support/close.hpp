#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <tapegrad/core/tensor/tensor.hpp>

// The largest difference between two tensors, relative where values exceed 1. Equal infinities and
// two NaNs agree; different shapes are infinitely far apart.
inline double distance(const tapegrad::Tensor& a, const tapegrad::Tensor& b) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (a.shape() != b.shape()) return infinity;
  double worst = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const double gap = std::abs(a[i] - b[i]) / std::max({1.0, std::abs(a[i]), std::abs(b[i])});
    worst = std::max(worst, std::isnan(gap) ? infinity : gap);
  }
  return worst;
}
