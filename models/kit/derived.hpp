#pragma once

#include <cmath>
#include <numbers>

#include <tapegrad/core/tensor/tensor.hpp>
#include <tapegrad/models/kit/tables/schema.hpp>

namespace tapegrad {

// One more input for the network, which a model works out from input number `source` of a row.
struct Derived {
  std::size_t source;
  double period = 0, phase = 0;

  // A wave, so that 23:00 lies next to midnight; or with no period, 1 for a missing value.
  double operator()(std::span<const double> row) const {
    const double x = row[source];
    return period > 0 ? std::sin(2 * std::numbers::pi * (x / period + phase)) : std::isnan(x);
  }
};

std::vector<Derived> derived_inputs(const Schema& schema);
// The rows, each followed by what is derived from it.
Tensor with_derived(const Tensor& rows, const std::vector<Derived>& derived);

}  // namespace tapegrad
