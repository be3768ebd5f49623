#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

// A product that reads a factor transposed, as it lies. Plans find these by themselves.
constexpr Op turned_op{"matmul", Kind::matmul, values_only_rule, {.prepare = prepare_matmul}};

// For Y = A B:  dL/dA = G B^T  and  dL/dB = A^T G. A third input is a row that is added.
Var product_rule(std::size_t wrt, Var g, Var y) {
  if (wrt == 2) return g;
  const Var a = y.input(0), b = y.input(1);
  if (const Recording& tape = current_tape(); tape.wants_values_only && tape.can_read()) {
    if (wrt == 0) return record(turned_op, {g, b}, a.shape(), Factors{false, true});
    if (can_read_first_transposed(b.shape()))
      return record(turned_op, {a, g}, b.shape(), Factors{true, false});
  }
  return wrt == 0 ? matmul(g, transpose(b)) : matmul(transpose(a), g);
}
constexpr Op matmul_op{"matmul", Kind::matmul, product_rule, {.prepare = prepare_matmul}};
constexpr Op affine_op{"affine", Kind::matmul, product_rule, {.prepare = prepare_matmul}};

Shape batch_of(const Shape& shape) {
  Shape batch;
  for (std::size_t i = 0; i + 2 < shape.rank(); ++i) batch.push_back(shape[i]);
  return batch;
}

Shape matrices(Shape batch, std::size_t rows, std::size_t cols) {
  batch.push_back(rows);
  batch.push_back(cols);
  return batch;
}

void require_vectors(const char* op, const Arg& a, const Arg& b) {
  if (a.shape().rank() == 1 && b.shape().rank() == 1) return;
  fail_at(site_of(a), "{}: shapes {} and {} are not both vectors; flatten them, or use matmul", op,
          a.shape(), b.shape());
}

}  // namespace

Var matmul(Arg a, Arg b) {
  const Shape left = a.shape(), right = b.shape();
  const std::size_t depth = right.rank() == 1 ? right.cols() : right.aligned(2);
  if (left.rank() == 0 || right.rank() == 0 || left.cols() != depth) {
    fail_at(site_of(a),
            "matmul: shapes {} and {} do not fit; the columns of the first must equal "
            "the rows of the second. Transpose one, or use * for an elementwise product",
            left, right);
  }
  if (left.rank() == 2 && right.rank() == 2) return record(matmul_op, {a, b}, {left[0], right[1]});

  const Caller caller(a);
  if (right.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (left.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);
  if (right.rank() == 2) {  // one product over all the rows
    return reshape(matmul(reshape(a, {left.rows(), depth}), b),
                   left.with(left.rank() - 1, right.cols()));
  }
  // A large matrix is not repeated for each of many narrow ones: (A B)^T = B^T A^T is the case
  // above.
  if (left.rank() == 2 &&
      left.size() > std::max<std::size_t>(4096, right.cols() * (left[0] + depth)))
    return transpose(matmul(transpose(b), transpose(a)));
  const std::optional<Shape> batch = broadcast_shapes(batch_of(left), batch_of(right));
  if (!batch)
    fail_at(site_of(a), "matmul: the leading axes of {} and {} do not broadcast", left, right);
  const std::size_t rows = left.aligned(2), cols = right.cols();
  return record(matmul_op,
                {broadcast_to(a, matrices(*batch, rows, depth)),
                 broadcast_to(b, matrices(*batch, depth, cols))},
                matrices(*batch, rows, cols));
}

// A plan joins the two by itself, and tools expect to see both.
Var detail::matmul_plus(Arg x, Arg weight, Arg bias) {
  const Shape left = x.shape(), right = weight.shape();
  const bool fits = left.rank() > 1 && right.rank() == 2 && left.cols() == right[0] &&
                    right[0] > 0 && right[1] > 1 && bias.shape() == Shape{right[1]};
  if (!fits || left.rows() * right[1] < 4096 || !current_tape().can_read() || Observer::any())
    return matmul(x, weight) + bias;
  const Var y = record(affine_op, {reshape(x, {left.rows(), right[0]}), weight, bias},
                       {left.rows(), right[1]});
  return reshape(y, left.with(left.rank() - 1, right[1]));
}

Var dot(Arg a, Arg b) {
  require_vectors("dot", a, b);
  return matmul(a, b);
}

Var outer(Arg a, Arg b) {
  require_vectors("outer", a, b);
  const Caller caller(a);
  return matmul(unsqueeze(a, 1), unsqueeze(b, 0));
}

Var diagonal(Arg x) {
  const Caller caller(x);
  const Shape shape = x.shape();
  if (shape.rank() != 2) fail_at(site_of(x), "diagonal: shape {} is not a matrix", shape);
  const auto step = static_cast<std::int64_t>(shape[1] + 1);
  return slice(flatten(x), 0, 0, step * static_cast<std::int64_t>(std::min(shape[0], shape[1])),
               step);
}

Var trace(Arg x) {
  const Caller caller(x);
  return sum_to(diagonal(x), {});
}

Tensor eye(std::size_t n, Dtype dtype) {
  Tensor identity = Tensor::zeros({n, n});
  for (std::size_t i = 0; i < n; ++i) identity.mutable_values<double>()[i * n + i] = 1;
  return identity.to(dtype);
}

}  // namespace tapegrad
