#pragma once

#include <cmath>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

enum class Scaling { standard, min_max, none };  // to mean 0 and variance 1; to [0, 1]

// For each column, (x - offset) / spread, with a missing value (NaN) taken as the mean. It always
// works in float64, so a large offset costs a float32 network nothing. A column that was constant
// has an infinite spread: the network has learned nothing about it, so it always gives 0.
struct Scaler {
  std::vector<double> mean, offset, spread;

  // Standardising would turn the 1 of a rare category into a huge number, so with `spares_flags` a
  // column of 0s and 1s is only centred.
  static Scaler fit(const Tensor& rows, Scaling scaling, bool spares_flags = false);

  double apply(double x, std::size_t column) const {
    return ((std::isnan(x) ? mean[column] : x) - offset[column]) / spread[column];
  }
  double invert(double scaled, std::size_t column) const {
    return std::isinf(spread[column]) ? offset[column] : scaled * spread[column] + offset[column];
  }
  Tensor apply(const Tensor& rows, Dtype dtype = f64) const;
};

}  // namespace tapegrad
