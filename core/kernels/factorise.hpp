// Kernels on each square matrix of a batch. They work in float64, whatever they are given.
#pragma once

#include <tapegrad/core/kernels/call.hpp>

namespace tapegrad {

void prepare_cholesky(Call& call, Dtype dtype);
void prepare_det(Call& call, Dtype dtype);
void prepare_logdet(Call& call, Dtype dtype);

// The second input is the right side.
void prepare_solve(Call& call, Dtype dtype);
struct Triangular {
  bool is_upper;
};
void prepare_solve_triangular(Call& call, Dtype dtype);

}  // namespace tapegrad
