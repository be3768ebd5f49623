#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/SparseCore>
#include <support/modes.hpp>

#include <tapegrad/eigen.hpp>

using tg::Var;
using Matrix = Eigen::Matrix<Var, Eigen::Dynamic, Eigen::Dynamic>;
using Vector = Eigen::Matrix<Var, Eigen::Dynamic, 1>;

template <class T>
concept IsComplete = requires { sizeof(T); };
static_assert(!IsComplete<Eigen::SparseMatrix<Var>> && !IsComplete<std::complex<Var>> &&
              !IsComplete<Eigen::HouseholderQR<Matrix>> &&
              !IsComplete<Eigen::HouseholderQR<Eigen::Ref<Matrix>>> &&
              !IsComplete<Eigen::Tridiagonalization<Matrix>>);

TEST_CASE("Eigen's solvers differentiate, where an element is exactly 0 too") {
  const tg::Tape tape;
  Matrix a(2, 2);
  a << 2, 1, 1, 3;
  Vector b(2);
  b << 0, 1;
  // The inverse is [[3, -1], [-1, 2]] / 5.
  for (const Vector& x :
       {Vector(a.llt().solve(b)), Vector(a.ldlt().solve(b)), Vector(a.partialPivLu().solve(b))})
    CHECK(distance(list(tg::gradient(x.sum(), {b[0], b[1]})), list({0.4, 0.2})) < 1e-14);

  const Eigen::Matrix2d plain{{1, 2}, {3, 4}};
  const Eigen::Matrix<Var, 2, 1> fixed = b;
  const Var y = (plain * fixed + Eigen::Vector2d(1, 1)).sum() + (0.5 * a).trace();
  CHECK(tg::gradient(y, {b[0], b[1], a(0, 0)}) == std::vector{4.0, 6.0, 0.5});
}

TEST_CASE("Eigen's shortcuts at 0 and 1 drop no derivative, and other tests of Vars are as usual") {
  const tg::Tape tape;
  const Var zero = 0.0, one = 1.0;
  const Matrix a{{2, 1}, {1, 3}};
  const Vector b{{zero, one}};
  const Eigen::SparseMatrix<double> lower = Eigen::Matrix2d{{2, 0}, {1, 4}}.sparseView();
  Vector x = b;
  lower.triangularView<Eigen::Lower>().solveInPlace(x);
  CHECK(tg::gradient(x.sum(), {zero, one}) == std::vector{0.375, 0.25});
  // With ones on the diagonal, the second element is one * a(1, 0) + 1.
  const Vector y = (one * a).triangularView<Eigen::UnitLower>() * Vector::Ones(2);
  CHECK(tg::gradient(y.sum(), one) == std::vector{1.0});
  CHECK(tg::gradient(Matrix{{1, 1}, {1, one}}.determinant(), one) == std::vector{1.0});
  CHECK(std::isnan(tg::gradient(Matrix{{0, 1}, {zero, 3}}.determinant(), zero)[0]));
  CHECK(tg::gradient(Matrix{{0, 1}, {zero, 3}}.fullPivLu().determinant(), zero)[0] == -1);
  CHECK_FALSE(zero != Var(0.0));
  CHECK(one != Var(0.0));
  CHECK_FALSE(b != Vector{{0.0, 1.0}});
}
