#include <tapegrad/ops/derivatives.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

void require_direction(const char* op, const Arg& v, const Shape& shape) {
  if (v.shape() != shape)
    fail_at(v.site, "{}: the vector has shape {}, not {}", op, v.shape(), shape);
}

// v^T J is linear in v, so its own vjp with respect to v multiplies by J from the other side.
std::pair<Var, Var> transposed_map(const Arg& y, Var x) {
  const Var v = variable(Tensor::zeros(y.shape()));
  return {vjp(y, x, v), v};
}

// The Jacobian as a matrix, one sweep to a row.
Var rows_of_jacobian(Var y, Var x) {
  std::vector<Var> rows(y.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Var unit = record(embed_op, {reshape(1, {1})}, {y.size()},
                            SliceRange{.start = static_cast<std::uint32_t>(i)});
    rows[i] = reshape(vjp(y, x, reshape(unit, y.shape())), {1, x.size()});
  }
  return concat(rows);
}

}  // namespace

Var vjp(Arg y, Wrt wrt, Arg v) {
  require_direction("vjp", v, y.shape());
  Var x = wrt.seen_by(y), result;
  sweep(y, v, {&x, 1}, {&result, 1});
  return result.index() == v.index() ? identity(result) : result;
}

Var jvp(Arg y, Wrt wrt, Arg v) {
  const Var x = wrt.seen_by(y);
  require_direction("jvp", v, x.shape());
  const auto [pulled, seed] = transposed_map(y, x);
  return vjp(pulled, seed, v);
}

Var jacobian(Arg y, Wrt wrt) {
  const Caller caller(y);
  const Var x = wrt.seen_by(y);
  Shape shape = y.shape();
  for (const std::size_t size : x.shape().to_vector()) shape.push_back(size);
  if (shape.size() == 0) return broadcast_to(0, shape);
  if (y.size() <= 2 * x.size()) return reshape(rows_of_jacobian(y, x), shape);
  const auto [pulled, seed] = transposed_map(y, x);
  return reshape(transpose(rows_of_jacobian(pulled, seed)), shape);
}

}  // namespace tapegrad
