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

// A kernel does not know which line it runs for.
Var factorised(const Op& op, std::initializer_list<Arg> inputs, const Shape& shape,
               const Settings& settings = no_settings) {
  try {
    return record(op, inputs, shape, settings);
  } catch (const BadMatrix& error) {
    fail_at<BadMatrix>(site_of(*inputs.begin()), "{}", error.what());
  }
}

// From A x = b:  dL/db = A^-T g,  and  dL/dA = -(dL/db) x^T.
constexpr Op solve_op{"solve",
                      Kind::opaque,
                      [](std::size_t k, Var g, Var x) {
                        const Var for_b = solve(transpose(x.input(0)), g);
                        return k == 1 ? for_b : matmul(-for_b, transpose(x));
                      },
                      {.prepare = prepare_solve}};

constexpr Op solve_triangular_op{"solve_triangular",
                                 Kind::opaque,
                                 [](std::size_t k, Var g, Var x) {
                                   const bool upper = x.settings().as<Triangular>().is_upper;
                                   const Var for_b =
                                       solve_triangular(transpose(x.input(0)), g, !upper);
                                   if (k == 1) return for_b;
                                   const Var for_a = matmul(-for_b, transpose(x));
                                   return upper ? triu(for_a) : tril(for_a);
                                 },
                                 {.prepare = prepare_solve_triangular}};

// The lower triangle of U G, for an upper triangular U. The rest is arbitrary. Large ones are taken
// in bands of rows, which leaves out two thirds of the work.
Var lower_part_of_product(Var u, Var g) {
  const auto n = static_cast<std::int64_t>(u.shape().cols()),
             band = std::max<std::int64_t>(96, n / 4);
  if (n < 2 * band) return matmul(u, g);
  std::vector<Var> bands;
  for (std::int64_t first = 0, end = 0; end < n; first = end) {
    end = n - first < 2 * band ? n : first + band;
    const Var part =
        matmul(slice(slice(u, -2, first, end), -1, first), slice(slice(g, -1, 0, end), -2, first));
    const Shape shape = part.shape();
    const auto last = static_cast<std::uint32_t>(shape.rank() - 1);
    bands.push_back(record(embed_op, {part}, shape.with(last, u.shape().cols()), SliceRange{last}));
  }
  return concat(bands, -2);
}

// dL/dA = L^-T S L^-1 / 2, where S is the lower triangle of L^T g, mirrored.
Var cholesky_rule(std::size_t /*k*/, Var g, Var l) {
  const Var upper = transpose(l), product = 0.5 * lower_part_of_product(upper, g);
  const Var mirrored = where(detail::is_on_or_below("cholesky", l, 0), product, transpose(product));
  return solve_triangular(upper, transpose(solve_triangular(upper, mirrored, true)), true);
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
  const Var y = factorised(op, {a}, shape.with(rank - 1, 1).with(rank - 2, 1));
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
  if (left.rank() == 2 && columns.rank() > 2) {  // one matrix, with all the right sides as columns
    const Var rows = transpose(right);
    const Var all =
        solved(op, a, transpose(reshape(rows, {rows.shape().rows(), left.cols()})), settings);
    return transpose(reshape(transpose(all), rows.shape()));
  }
  const Var x = factorised(
      op,
      {broadcast_to(a, shape->with(shape->rank() - 1, left.cols())), broadcast_to(right, *shape)},
      *shape, settings);
  return is_vector ? squeeze(x, -1) : x;
}

}  // namespace

Var cholesky(Arg a) { return factorised(cholesky_op, {a}, square_shape("cholesky", a)); }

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
