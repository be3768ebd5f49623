// Square matrices, whose leading axes are a batch. A singular or indefinite one is an error.
#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// The lower triangular L with L L^T = a, for a symmetric, positive definite a.
Var cholesky(Arg a);

// The x with a x = b. b is a vector, a vector for each matrix, or matrices; batches broadcast.
Var solve(Arg a, Arg b);
// The same, reading only the lower triangle of a, or the upper.
Var solve_triangular(Arg a, Arg b, bool upper = false);
Var inverse(Arg a);

// The determinant, which may be 0, though it then has no gradient here; and the log of a positive
// one.
Var det(Arg a);
Var logdet(Arg a);

}  // namespace tapegrad
