#include <cmath>
#include <numbers>

#include <tapegrad/core/tensor/random.hpp>

namespace tapegrad {

// Box and Muller's transform.
double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

Tensor Random::uniform(const Shape& shape, double low, double high, Dtype dtype) {
  Tensor tensor = Tensor::empty(shape);
  for (double& value : tensor.mutable_values<double>()) value = uniform(low, high);
  return tensor.to(dtype);
}

Tensor Random::normal(const Shape& shape, Dtype dtype) {
  Tensor tensor = Tensor::empty(shape);
  for (double& value : tensor.mutable_values<double>()) value = normal();
  return tensor.to(dtype);
}

}  // namespace tapegrad
