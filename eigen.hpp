// Eigen::Matrix<tg::Var, ...>, alone or mixed with doubles, on an eager tape. Include this before
// using one. Products, LU, LLT and LDLT differentiate.
#pragma once

#include <string_view>

#include <Eigen/Core>

#include <tapegrad/ops/all.hpp>

namespace tapegrad {

// Eigen skips work unless `x != Scalar(0)` or `x != Scalar(1)`, which drops the derivatives of that
// work. So in its headers, and only there, such a test always passes. If it guarded a division, the
// result is NaN.
template <std::same_as<Var> Temporary>
Mask operator!=(Arg a, Temporary&& b) {
  const bool is_eigens = std::string_view(a.site.file_name()).contains("Eigen/src/");
  return is_eigens ? Mask(1.0) : a != Arg(b, a.site);
}

namespace detail {
template <class Matrix>
concept OfVars = std::same_as<typename Matrix::Scalar, Var>;
}

}  // namespace tapegrad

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

// The same test, as dense triangular solves write it.
template <>
inline bool numext::not_equal_strict(const tapegrad::Var&, const tapegrad::Var&) {
  return true;
}

// Reflections, rotations and iterations are skipped in ways that cannot be turned off. So QR, SVD,
// the eigenvalue solvers and the iterative solvers are left undefined.
template <>
class JacobiRotation<tapegrad::Var>;
template <tapegrad::detail::OfVars M>
class HouseholderQR<M>;
template <tapegrad::detail::OfVars M>
class ColPivHouseholderQR<M>;
template <tapegrad::detail::OfVars M>
class FullPivHouseholderQR<M>;
template <class M>
class Tridiagonalization;
template <tapegrad::detail::OfVars M>
class Tridiagonalization<M>;
template <class M>
class HessenbergDecomposition;
template <tapegrad::detail::OfVars M>
class HessenbergDecomposition<M>;
template <class Solver>
class IterativeSolverBase;
template <class Solver>
  requires tapegrad::detail::OfVars<typename internal::traits<Solver>::MatrixType>
class IterativeSolverBase<Solver>;

// Sparse matrices drop the entries that are 0.
template <class Scalar, int Options, class Position>
class SparseMatrix;
template <int Options, class Position>
class SparseMatrix<tapegrad::Var, Options, Position>;
template <class Scalar, int Options, class Position>
class SparseVector;
template <int Options, class Position>
class SparseVector<tapegrad::Var, Options, Position>;

}  // namespace Eigen
