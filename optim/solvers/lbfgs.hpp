#pragma once

#include <tapegrad/optim/solvers/solver.hpp>

namespace tapegrad {

struct LbfgsOptions {
  std::size_t max_iterations = 1000;
  std::size_t history = 20;  // steps remembered
  // On the gradient's length; relative to the first gradient's, if that is below 1.
  double tolerance = 1e-9;
  SolverCallback callback{};
};

// Minimises loss() over the parameters that are not frozen, and leaves the best point in them.
SolverResult lbfgs(const std::vector<Parameter>& parameters, const std::function<Var()>& loss,
                   const LbfgsOptions& options = {});

}  // namespace tapegrad
