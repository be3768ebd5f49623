// One use of every op, with inputs for which PyTorch's results are stored.
#pragma once

#include <sstream>

#include <support/modes.hpp>

#include <tapegrad/core/files/safetensors.hpp>
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/all.hpp>

namespace op_cases {

using tg::Tensor, tg::Var;

struct Case {
  const char* name;
  Var (*function)(Var a, Var b, Var c);
  double low = -3, high = 3;  // where random inputs are drawn
};

#define OF(expression)                                                                \
  []([[maybe_unused]] Var a, [[maybe_unused]] Var b, [[maybe_unused]] Var c) -> Var { \
    return expression;                                                                \
  }
#define UNARY(op) #op, OF(op(a))
#define BINARY(op) #op, OF(op(a, b))

inline Tensor classes() { return list({3, 0, 3}); }

// clang-format off
inline const Case cases[] = {
    {UNARY(abs)}, {UNARY(acos), -1, 1}, {UNARY(acosh), 1, 5}, {UNARY(asin), -1, 1}, {UNARY(asinh)},
    {UNARY(atan)}, {UNARY(atanh), -1, 1}, {UNARY(cbrt)}, {UNARY(ceil)}, {UNARY(cos)}, {UNARY(cosh)},
    {UNARY(erf), -7, 7}, {UNARY(erfc), -7, 7}, {UNARY(exp), -30, 30}, {UNARY(exp2)}, {UNARY(expm1)},
    {UNARY(floor)}, {UNARY(log), 0}, {UNARY(log10), 0}, {UNARY(log1p), -1}, {UNARY(log2), 0},
    {UNARY(reciprocal)}, {UNARY(round)}, {UNARY(rsqrt), 0}, {UNARY(sigmoid), -40, 40}, {UNARY(sign)},
    {UNARY(sin)}, {UNARY(sinh)}, {UNARY(sqrt), 0}, {UNARY(square)}, {UNARY(step)}, {UNARY(tan)},
    {UNARY(tanh), -20, 20}, {UNARY(trunc)}, {UNARY(isnan)}, {UNARY(isinf)}, {UNARY(isfinite)},
    {UNARY(relu)}, {UNARY(leaky_relu)}, {UNARY(elu)}, {UNARY(silu), -9, 9}, {UNARY(gelu), -9, 9},
    {UNARY(gelu_tanh), -9, 9}, {UNARY(normal_cdf), -9, 9}, {UNARY(softplus), -40, 40},
    {UNARY(log_sigmoid)}, {UNARY(flatten)}, {UNARY(transpose)}, {UNARY(diagonal)}, {UNARY(trace)},
    {BINARY(atan2)}, {BINARY(copysign)}, {BINARY(fmax)}, {BINARY(fmin)}, {BINARY(fmod)},
    {BINARY(hypot)}, {BINARY(logaddexp)}, {BINARY(maximum)}, {BINARY(minimum)}, {BINARY(pow), 0},
    {BINARY(leaky_relu_with)}, {BINARY(matmul)}, {BINARY(dot)}, {BINARY(outer)}, {BINARY(mse)},
    {BINARY(half_sse)}, {BINARY(mae)}, {BINARY(huber)},
    {"negate", OF(-a)}, {"add", OF(a + b)}, {"subtract", OF(a - b)}, {"multiply", OF(a * b)},
    {"divide", OF(a / b)}, {"less", OF(a < b)}, {"less_equal", OF(a <= b)}, {"greater", OF(a > b)},
    {"greater_equal", OF(a >= b)}, {"equal", OF(a == b)}, {"not_equal", OF(a != b)},
    // clang-format on
    {"elu_with", OF(elu_with(a, 0.5))},
    {"where", OF(where((a > 0) ^ (b > 1), a, b))},
    {"clamp", OF(clamp(a, -1, 1.5))},
    {"clamp between", OF(clamp(a, b, c))},
    {"fma", OF(fma(a, b, c))},
    {"sum", OF(sum(a, {0, 2}))},
    {"mean", OF(mean(a, 1, true))},
    {"prod", OF(prod(a, {0, 2}))},
    {"max", OF(max(a, {0, 2}))},
    {"min", OF(min(a, 1))},
    {"var", OF(var(a, -1))},
    {"stddev", OF(stddev(a, {0, 1}, false, 0))},
    {"norm", OF(norm(a, 1))},
    {"logsumexp", OF(logsumexp(a, {0, 2}))},
    {"softmax", OF(softmax(a, 1))},
    {"log_softmax", OF(log_softmax(a, 0))},
    {"argmin", OF(argmin(a, 1))},
    {"cumsum", OF(cumsum(cumsum(a, 1), 2))},
    {"sum of rows", OF(sum(a, 1))},
    {"prod of rows", OF(prod(a, 1))},
    {"max of rows", OF(max(a, 1))},
    {"argmax of rows", OF(argmax(a))},
    {"norm of rows", OF(norm(a, 1))},
    {"logsumexp of rows", OF(logsumexp(a, 1)), -40, 40},
    {"softmax of rows", OF(softmax(a)), -40, 40},
    {"log_softmax of rows", OF(log_softmax(a)), -40, 40},
    {"reshape", OF(reshape(a, {4, -1}))},
    {"broadcast_to", OF(broadcast_to(a, {2, 3, 4}))},
    {"permute", OF(permute(a, {2, 0, -1, 1}))},
    {"slice", OF(slice(a, 2, 1, 99, 2))},
    {"select", OF(select(a, 1, -1))},
    {"squeeze", OF(unsqueeze(squeeze(a, 1), -1))},
    {"concat", OF(tg::concat({a, slice(b, 1, 0, 1), a}, 1))},
    {"stack", OF(stack(unbind(a), 1))},
    {"gather", OF(gather(a, 1, Tensor({3, 2}, {3, 3, 0, 1, 2, 0})))},
    {"index_select", OF(index_select(a, 2, classes()))},
    {"matmul of batches", OF(matmul(a, b))},
    {"matmul of a batch and a matrix", OF(matmul(a, b))},
    {"matmul of a batch and a vector", OF(matmul(a, b))},
    {"matmul of a vector and a batch", OF(matmul(a, b))},
    {"huber_with", OF(huber_with(a, b, 0.25))},
    {"binary_cross_entropy", OF(binary_cross_entropy_with_logits(a, b))},
    {"cross_entropy", OF(cross_entropy(a, classes()))},
    {"cross_entropy_each", OF(cross_entropy_each(a, classes()))},
    {"weighted_cross_entropy", OF(weighted_cross_entropy(a, classes(), list({1, 2, 3, 0.5})))},
    {"layer_norm", OF(layer_norm(a, b, c))},
};

inline const tg::TensorFile& torch() {
  static const auto file = tg::load_safetensors(TESTS_DIR "/fixtures/ops/torch.safetensors");
  return file;
}

inline std::vector<Tensor> inputs_of(const Case& op) {
  std::vector<Tensor> inputs;
  std::istringstream names(torch().metadata.at(op.name));
  for (std::string name; names >> name;) inputs.push_back(torch().tensors.at(name));
  return inputs;
}

inline Var call(const Case& op, std::vector<Var> x) {
  x.resize(3);
  return op.function(x[0], x[1], x[2]);
}

// Long lists stand for elementwise ops, which take any shapes that broadcast.
inline bool takes_any_shape(const Case& op) {
  const Tensor first = inputs_of(op)[0];
  return first.shape().rank() == 1 && first.size() > 4;
}

}  // namespace op_cases
