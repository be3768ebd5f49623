#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <tapegrad/core/tensor/tensor.hpp>

// The largest relative difference between two tensors. An element counts as no smaller than a
// hundredth of the largest beside it, nor than `floor`, which is for sums of larger terms that
// cancel. Equal infinities and two NaNs agree; different shapes are infinitely far apart.
inline double distance(const tapegrad::Tensor& a, const tapegrad::Tensor& b, double floor = 0) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (a.shape() != b.shape()) return infinity;
  for (const double x : b.to_vector())
    floor = std::max(floor, std::isfinite(x) ? std::abs(x) / 100 : 0);
  double worst = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const double gap = std::abs(a[i] - b[i]) / std::max({floor, std::abs(a[i]), std::abs(b[i])});
    worst = std::max(worst, std::isnan(gap) ? infinity : gap);
  }
  return worst;
}
