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

// The R of a QR factorisation, as a square. Both matrices lie row by row.
std::vector<double> triangle_of(std::span<const double> matrix, std::size_t cols);
// Replaces b by R^-1 b, or by R^-T b. R is the top left corner of such a square.
void solve_in_triangle(std::span<const double> square, std::span<double> b, bool transposed);

}  // namespace tapegrad
