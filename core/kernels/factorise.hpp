// Kernels on each square matrix of a batch. They work in float64, whatever they are given.
#pragma once

#include <tapegrad/core/kernels/levels.hpp>

namespace tapegrad {

TAPEGRAD_KERNEL(prepare_cholesky)
TAPEGRAD_KERNEL(prepare_det)
TAPEGRAD_KERNEL(prepare_logdet)

// The second input is the right side.
TAPEGRAD_KERNEL(prepare_solve)
struct Triangular {
  bool is_upper;
};
TAPEGRAD_KERNEL(prepare_solve_triangular)

// The R of a QR factorisation, as a square. Both matrices lie row by row.
std::vector<double> triangle_of(std::span<const double> matrix, std::size_t cols);
// Replaces b by R^-1 b, or by R^-T b. R is the top left corner of such a square.
void solve_in_triangle(std::span<const double> square, std::span<double> b, bool transposed);

}  // namespace tapegrad
