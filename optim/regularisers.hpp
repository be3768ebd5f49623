#pragma once

#include <functional>

#include <tapegrad/core/parameter.hpp>
#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/reduce.hpp>

namespace tapegrad {

// A term that is added to the loss. Any function of the parameters will do.
using Penalty = std::function<Var(const std::vector<Parameter>&)>;

// strength * sum(|w|)
inline Penalty l1(double strength) {
  return [=](const std::vector<Parameter>& weights) {
    Var total;
    for (const Parameter& w : weights) total += sum(abs(w));
    return strength * total;
  };
}

// strength * sum(w^2)
inline Penalty l2(double strength) {
  return [=](const std::vector<Parameter>& weights) {
    Var total;
    for (const Parameter& w : weights) total += sum(square(w));
    return strength * total;
  };
}

}  // namespace tapegrad
