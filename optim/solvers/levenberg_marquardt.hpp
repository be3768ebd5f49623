#pragma once

#include <tapegrad/optim/solvers/solver.hpp>

namespace tapegrad {

struct LevenbergMarquardtOptions {
  std::size_t max_iterations = 1000;
  double tolerance = 1e-10;  // on the cosine between the residuals and each column of J
  SolverCallback callback{};
};

// The loss is the sum of the squared residuals.
struct LeastSquaresResult : SolverResult {
  // (J^T J)^-1 loss / (residuals - unknowns), over the elements of the parameters that are not
  // frozen, in order. It is infinite if the data do not determine them all, with some to spare.
  Tensor covariance;
  // One for each parameter, in its shape; zeros for a frozen one.
  std::vector<Tensor> standard_errors;
};

// Minimises sum(square(residuals())) over the parameters that are not frozen, and leaves the best
// point in them. The Jacobian J is dense, so this suits up to a few hundred unknowns.
LeastSquaresResult levenberg_marquardt(const std::vector<Parameter>& parameters,
                                       const std::function<Var()>& residuals,
                                       const LevenbergMarquardtOptions& options = {});

}  // namespace tapegrad
