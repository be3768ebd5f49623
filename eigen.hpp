// Eigen::Matrix<tg::Var, ...>, alone or mixed with doubles, on an eager tape. Include this before
// using one. Products, LU, LLT and LDLT differentiate.
#pragma once

#include <Eigen/Core>

#include <tapegrad/ops/all.hpp>

namespace Eigen {

template <>
struct NumTraits<tapegrad::Var> : NumTraits<double> {
  using Real = tapegrad::Var;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;
  enum { RequireInitialization = 1, AddCost = 10, MulCost = 10 };
};

template <class Operation>
struct ScalarBinaryOpTraits<tapegrad::Var, double, Operation> {
  using ReturnType = tapegrad::Var;
};
template <class Operation>
struct ScalarBinaryOpTraits<double, tapegrad::Var, Operation> {
  using ReturnType = tapegrad::Var;
};

// Triangular solves skip a term that is exactly 0, though its derivative need not be.
template <>
inline bool numext::not_equal_strict(const tapegrad::Var&, const tapegrad::Var&) {
  return true;
}

// Reflections and rotations are skipped in the same way, and that cannot be turned off. So QR, SVD
// and the eigenvalue solvers are left undefined.
template <>
class JacobiRotation<tapegrad::Var>;
template <int Rows, int Cols, int Options, int MaxRows, int MaxCols>
class HouseholderQR<Matrix<tapegrad::Var, Rows, Cols, Options, MaxRows, MaxCols>>;
template <int Rows, int Cols, int Options, int MaxRows, int MaxCols>
class ColPivHouseholderQR<Matrix<tapegrad::Var, Rows, Cols, Options, MaxRows, MaxCols>>;
template <int Rows, int Cols, int Options, int MaxRows, int MaxCols>
class FullPivHouseholderQR<Matrix<tapegrad::Var, Rows, Cols, Options, MaxRows, MaxCols>>;

}  // namespace Eigen
