#pragma once

#include <functional>

#include <tapegrad/core/parameter.hpp>
#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/reduce.hpp>

namespace tapegrad {

// A term that is added to the loss. Any function of the parameters will do.
using Penalty = std::function<Var(const std::vector<Parameter>&)>;

struct PowerPenalty {
  double strength;
  bool is_squared;
  Var operator()(const std::vector<Parameter>& weights) const {
    Var total;
    for (const Parameter& w : weights) total += sum(is_squared ? square(w) : abs(w));
    return strength * total;
  }
};

// strength * sum(|w|), and strength * sum(w^2).
inline Penalty l1(double strength) { return PowerPenalty{strength, false}; }
inline Penalty l2(double strength) { return PowerPenalty{strength, true}; }

}  // namespace tapegrad
