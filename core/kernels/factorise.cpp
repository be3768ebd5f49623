// A user's Eigen may be built for other vectors than ours, so ours gets a namespace of its own.
#define Eigen tapegrad_eigen
#define EIGEN_DONT_PARALLELIZE
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"  // in its own AVX-512 intrinsics
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

#include <tapegrad/core/kernels/factorise.hpp>
#include <tapegrad/core/support/threads.hpp>

namespace tapegrad {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Problem {
  Matrix a, b;  // the result replaces b
  Settings settings;
  double epsilon = 0;  // of the precision that a came in
};

template <void (*Work)(Problem&)>
void prepare_each(Call& call, Dtype dtype) {
  with_type(dtype, [&]<class T>(T) {
    call.kernel = [](const Call& c) {
      static thread_local Problem problem;
      problem.settings = c.settings;
      problem.epsilon = std::numeric_limits<T>::epsilon();
      for (std::size_t i = 0; i < c.out.shape.aligned(0) * c.out.shape.aligned(1); ++i) {
        const auto matrix = [i](const View& view) {
          using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
          return Eigen::Map<Rows, 0, Eigen::OuterStride<>>(
              view.as<T>() + i * view.strides()[1],
              static_cast<Eigen::Index>(view.shape.aligned(2)),
              static_cast<Eigen::Index>(view.shape.cols()), Eigen::OuterStride<>(view.stride));
        };
        problem.a = matrix(c.in[0]).template cast<double>();
        if (c.in.size() > 1) problem.b = matrix(c.in[1]).template cast<double>();
        Work(problem);
        matrix(c.out) = problem.b.template cast<T>();
      }
    };
  });
}

double unit_scale(double size) {
  return std::isnormal(size) ? std::ldexp(1.0, -std::ilogb(size)) : 1;
}

// Rounding may leave the pivots of a singular matrix well above 0. So where one is small beside its
// scale, the terms a_ij (a^-1)_ji decide. Each is the relative change of the determinant with one
// element, whatever the units.
bool is_singular(const Problem& p, const Eigen::ArrayXd& pivots, const Eigen::ArrayXd& scales) {
  if ((pivots <= 4 * p.epsilon * scales).any()) return true;
  if (!(pivots <= 1e-9 * scales).any()) return false;
  const Matrix inverse =
      Eigen::PartialPivLU<Matrix>(p.a).solve(Matrix(Matrix::Identity(p.a.rows(), p.a.cols())));
  const double of_a_row =
      p.a.cwiseProduct(inverse.transpose()).cwiseAbs().rowwise().sum().maxCoeff();
  return !(of_a_row < 0.1 / std::numeric_limits<double>::epsilon());
}

// Of a with its rows scaled by powers of two to about the same size, so that units do not matter.
struct Lu {
  Eigen::VectorXd scales;
  Eigen::PartialPivLU<Matrix> factors;

  explicit Lu(Problem& p) : scales(p.a.rows()) {
    if (p.a.size() == 0) return;
    for (Eigen::Index i = 0; i < p.a.rows(); ++i) {
      p.a.row(i) *= scales[i] = unit_scale(p.a.row(i).cwiseAbs().maxCoeff());
    }
    factors.compute(p.a);
  }

  void require_regular(const Problem& p, const char* op) const {
    if (p.a.size() > 0 && is_singular(p, factors.matrixLU().diagonal().cwiseAbs(),
                                      p.a.cwiseAbs().colwise().maxCoeff()))
      fail<BadMatrix>("{}: the matrix is singular, to within rounding", op);
  }

  // The determinant's sign, and its size as a fraction and a power of two, which cannot overflow.
  std::pair<double, int> determinant() const {
    double fraction =
        scales.size() > 0 ? static_cast<double>(factors.permutationP().determinant()) : 1;
    int exponent = 0;
    for (Eigen::Index i = 0; i < scales.size(); ++i) {
      int more = 0;
      fraction = std::frexp(fraction * factors.matrixLU()(i, i), &more);
      exponent += more - std::ilogb(scales[i]);
    }
    return {fraction, exponent};
  }
};

void solve(Problem& p) {
  const Lu lu(p);
  lu.require_regular(p, "solve, inverse or the slope of det");
  p.b = lu.factors.solve(Matrix(lu.scales.asDiagonal() * p.b));
}

void det(Problem& p) {
  const auto [fraction, exponent] = Lu(p).determinant();
  p.b.setConstant(1, 1, std::ldexp(fraction, exponent));
}

void logdet(Problem& p) {
  const Lu lu(p);
  const auto [fraction, exponent] = lu.determinant();
  lu.require_regular(p, "logdet");
  if (fraction < 0)
    fail<BadMatrix>("logdet: the determinant is negative, so the matrix is not positive definite");
  p.b.setConstant(1, 1, std::log(fraction) + exponent * std::log(2.0));
}

void solve_triangular(Problem& p) {
  if ((p.a.diagonal().array() == 0).any())
    fail<BadMatrix>("solve_triangular: the matrix is singular, with a 0 on its diagonal");
  // Columns are solved in groups that depend on the sizes alone, so threads change no bit.
  const Eigen::Index groups = std::clamp<Eigen::Index>(p.a.size() * p.b.cols() >> 22, 1, 4);
  parallel_for(static_cast<std::size_t>(groups), [&](std::size_t i) {
    const auto edge = [&](std::size_t k) {
      return p.b.cols() * static_cast<Eigen::Index>(k) / groups;
    };
    auto columns = p.b.middleCols(edge(i), edge(i + 1) - edge(i));
    p.settings.as<Triangular>().is_upper ? p.a.triangularView<Eigen::Upper>().solveInPlace(columns)
                                         : p.a.triangularView<Eigen::Lower>().solveInPlace(columns);
  });
}

void cholesky(Problem& p) {
  p.b = (p.a + p.a.transpose()) / 2;
  const Eigen::VectorXd roots = p.a.diagonal().cwiseAbs().cwiseSqrt();
  if (((p.a - p.b).cwiseAbs().array() > 0.01 * roots.lazyProduct(roots.transpose()).array()).any())
    fail("cholesky: the matrix is not symmetric; give both of its triangles");
  if (Eigen::LLT<Eigen::Ref<Matrix>>(p.b).info() != Eigen::Success ||
      is_singular(p, p.b.diagonal().cwiseAbs2(), p.a.diagonal()))
    fail<BadMatrix>(
        "cholesky: the matrix is not positive definite; if rounding is the cause, add a little to "
        "its diagonal");
  p.b.triangularView<Eigen::StrictlyUpper>().setZero();
}

}  // namespace

void prepare_cholesky(ThisLevel, Call& call, Dtype dtype) { prepare_each<cholesky>(call, dtype); }
void prepare_det(ThisLevel, Call& call, Dtype dtype) { prepare_each<det>(call, dtype); }
void prepare_logdet(ThisLevel, Call& call, Dtype dtype) { prepare_each<logdet>(call, dtype); }
void prepare_solve(ThisLevel, Call& call, Dtype dtype) { prepare_each<solve>(call, dtype); }
void prepare_solve_triangular(ThisLevel, Call& call, Dtype dtype) {
  prepare_each<solve_triangular>(call, dtype);
}

#if TAPEGRAD_LEVEL == 0
// Columns are scaled by powers of two meanwhile, so that their squares stay in range.
std::vector<double> triangle_of(std::span<const double> matrix, std::size_t cols) {
  const auto n = static_cast<Eigen::Index>(cols), m = std::ssize(matrix) / n;
  Eigen::MatrixXd a = Eigen::MatrixXd::Zero(std::max(m, n), n);
  a.topRows(m) = Eigen::Map<const Matrix>(matrix.data(), m, n);
  Eigen::VectorXd scales(n);
  for (Eigen::Index j = 0; j < n; ++j)
    a.col(j) *= scales[j] = unit_scale(a.col(j).cwiseAbs().maxCoeff());
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(a);
  std::vector<double> square(cols * cols);
  for (Eigen::Index i = 0; i < n; ++i) {
    for (Eigen::Index j = i; j < n; ++j) square[i * n + j] = a(i, j) / scales[j];
  }
  return square;
}

void solve_in_triangle(std::span<const double> square, std::span<double> b, bool transposed) {
  const auto n = std::ssize(b), side = static_cast<Eigen::Index>(std::sqrt(square.size()));
  const auto upper = Eigen::Map<const Matrix>(square.data(), side, side).topLeftCorner(n, n);
  Eigen::Map<Eigen::VectorXd> x(b.data(), n);
  transposed ? upper.transpose().triangularView<Eigen::Lower>().solveInPlace(x)
             : upper.triangularView<Eigen::Upper>().solveInPlace(x);
}
#endif

}  // namespace tapegrad
