#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <support/modes.hpp>

#include <tapegrad/eigen.hpp>

using tg::Var;
using Matrix = Eigen::Matrix<Var, Eigen::Dynamic, Eigen::Dynamic>;
using Vector = Eigen::Matrix<Var, Eigen::Dynamic, 1>;

template <class T>
concept IsComplete = requires { sizeof(T); };
static_assert(!IsComplete<std::complex<Var>> && !IsComplete<Eigen::HouseholderQR<Matrix>>);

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
