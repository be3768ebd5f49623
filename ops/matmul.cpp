#include <tapegrad/core/kernels/matmul.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

// For Y = A B:  dL/dA = G B^T  and  dL/dB = A^T G.
constexpr Op matmul_op{"matmul",
                       Kind::matmul,
                       [](std::size_t wrt, Var g, Var y) {
                         return wrt == 0 ? matmul(g, transpose(y.input(1)))
                                         : matmul(transpose(y.input(0)), g);
                       },
                       {.prepare = prepare_matmul}};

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
  const std::optional<Shape> batch = broadcast_shapes(batch_of(left), batch_of(right));
  if (!batch)
    fail_at(site_of(a), "matmul: the leading axes of {} and {} do not broadcast", left, right);
  const std::size_t rows = left.aligned(2), cols = right.cols();
  return record(matmul_op,
                {broadcast_to(a, matrices(*batch, rows, depth)),
                 broadcast_to(b, matrices(*batch, depth, cols))},
                matrices(*batch, rows, cols));
}

}  // namespace tapegrad
