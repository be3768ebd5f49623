#include <tapegrad/core/kernels/factorise.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/linear_algebra.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/patterns.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

Shape square_shape(const char* op, const Arg& a) {
  const Shape shape = a.shape();
  if (shape.rank() < 2 || shape.aligned(2) != shape.cols())
    fail_at(site_of(a), "{}: shape {} is not a square matrix, or a batch of them", op, shape);
  return shape;
}

// From A x = b:  dL/db = A^-T g,  and  dL/dA = -(dL/db) x^T.
constexpr Op solve_op{"solve",
                      Kind::opaque,
                      [](std::size_t k, Var g, Var x) {
                        const Var for_b = solve(transpose(x.input(0)), g);
                        return k == 1 ? for_b : -matmul(for_b, transpose(x));
                      },
                      {.prepare = prepare_solve}};

constexpr Op solve_triangular_op{"solve_triangular",
                                 Kind::opaque,
                                 [](std::size_t k, Var g, Var x) {
                                   const bool upper = x.settings().as<Triangular>().is_upper;
                                   const Var for_b =
                                       solve_triangular(transpose(x.input(0)), g, !upper);
                                   if (k == 1) return for_b;
                                   const Var for_a = -matmul(for_b, transpose(x));
                                   return upper ? triu(for_a) : tril(for_a);
                                 },
                                 {.prepare = prepare_solve_triangular}};

// dL/dA is the symmetric part of L^-T P L^-1, where P is the lower triangle of L^T g with its
// diagonal halved.
Var cholesky_rule(std::size_t /*k*/, Var g, Var l) {
  const Var upper = transpose(l), product = matmul(upper, tril(g));
  const Var half = solve_triangular(upper, tril(product) + tril(product, -1), true);
  const Var whole = solve_triangular(upper, transpose(half), true);
  return 0.25 * (whole + transpose(whole));
}
constexpr Op cholesky_op{"cholesky", Kind::opaque, cholesky_rule, {.prepare = prepare_cholesky}};

// The slope of log det A is A^-T. Both give a 1 by 1 matrix for each.
constexpr Op logdet_op{"logdet",
                       Kind::opaque,
                       [](std::size_t, Var g, Var y) { return g * inverse(transpose(y.input(0))); },
                       {.prepare = prepare_logdet}};
constexpr Op det_op{
    "det",
    Kind::opaque,
    [](std::size_t, Var g, Var y) { return g * y * inverse(transpose(y.input(0))); },
    {.prepare = prepare_det}};

Var of_each_matrix(const Op& op, const Arg& a) {
  const Caller caller(a);
  const Shape shape = square_shape(op.name, a);
  const std::size_t rank = shape.rank();
  const Var y = record(op, {a}, shape.with(rank - 1, 1).with(rank - 2, 1));
  return reshape(y, shape.without(rank - 1).without(rank - 2));
}

Var solved(const Op& op, const Arg& a, const Arg& b, const Settings& settings) {
  const Caller caller(a);
  const Shape left = square_shape(op.name, a), given = b.shape();
  const bool is_vector = given.rank() == 1 || given == left.without(left.rank() - 1);
  const Var right = is_vector ? unsqueeze(b, -1) : Var(b);
  const Shape columns = right.shape();
  const auto shape = columns.rank() < 2 || columns.aligned(2) != left.cols()
                         ? std::nullopt
                         : broadcast_shapes(left.with(left.rank() - 1, columns.cols()), columns);
  if (!shape)
    fail_at(site_of(a), "{}: a matrix of shape {} does not fit a right side of shape {}", op.name,
            left, given);
  const Var x = record(
      op,
      {broadcast_to(a, shape->with(shape->rank() - 1, left.cols())), broadcast_to(right, *shape)},
      *shape, settings);
  return is_vector ? squeeze(x, -1) : x;
}

}  // namespace

Var cholesky(Arg a) { return record(cholesky_op, {a}, square_shape("cholesky", a)); }

Var solve(Arg a, Arg b) { return solved(solve_op, a, b, no_settings); }

Var solve_triangular(Arg a, Arg b, bool upper) {
  return solved(solve_triangular_op, a, b, Triangular{upper});
}

Var inverse(Arg a) {
  const Shape shape = square_shape("inverse", a);
  return solve(a, broadcast_to(eye(shape.cols()), shape));
}

Var det(Arg a) { return of_each_matrix(det_op, a); }

Var logdet(Arg a) { return of_each_matrix(logdet_op, a); }

}  // namespace tapegrad
