// Each op with its gradient, compiled, at two sizes; and a user's op beside the same one built in.
#include <benchmark/benchmark.h>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

namespace {

struct UsersSoftplus {
  static constexpr auto name = "users_softplus";
  template <class V>
  static V value(V x) {
    return max(x, 0) + log1p(exp(-abs(x)));
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return g * sigmoid(x); }
};

using Function = std::function<Var(tg::Arg)>;

void time_op(benchmark::State& state, const Function& op) {
  const tg::Tensor x = tg::Random(0).uniform({state.range(0), 64}, 0.1, 0.9, tg::f32);
  auto f = tg::compile([&](Var input) {
    const Var y = sum(square(op(input)));
    return y + sum(grad(y, input));
  });
  f(x);
  for (auto _ : state) benchmark::DoNotOptimize(f(x));
}

Function of_two(Var (*op)(tg::Arg, tg::Arg)) {
  return [op](Var x) { return op(x, 1 - x); };
}

const bool registered = [] {
  const tg::Generator generator(0, tg::f32);
  const auto classes = [](Var x) { return tg::broadcast_to(1, {x.shape()[0]}); };
  const std::map<std::string, Function> ops{
      {"abs", tg::abs},
      {"acos", tg::acos},
      {"asin", tg::asin},
      {"asinh", tg::asinh},
      {"atan", tg::atan},
      {"atanh", tg::atanh},
      {"cbrt", tg::cbrt},
      {"cos", tg::cos},
      {"cosh", tg::cosh},
      {"elu", tg::elu},
      {"erf", tg::erf},
      {"erfc", tg::erfc},
      {"exp", tg::exp},
      {"exp2", tg::exp2},
      {"expm1", tg::expm1},
      {"gelu", tg::gelu},
      {"gelu_tanh", tg::gelu_tanh},
      {"leaky_relu", tg::leaky_relu},
      {"log", tg::log},
      {"log10", tg::log10},
      {"log1p", tg::log1p},
      {"log2", tg::log2},
      {"relu", tg::relu},
      {"sigmoid", tg::sigmoid},
      {"silu", tg::silu},
      {"sin", tg::sin},
      {"sinh", tg::sinh},
      {"softplus", tg::softplus},
      {"sqrt", tg::sqrt},
      {"tan", tg::tan},
      {"tanh", tg::tanh},
      {"softplus_by_user", [](tg::Arg x) { return tg::elementwise<UsersSoftplus>(x); }},
      {"add", of_two(tg::operator+)},
      {"divide", of_two(tg::operator/)},
      {"atan2", of_two(tg::atan2)},
      {"hypot", of_two(tg::hypot)},
      {"maximum", of_two(tg::maximum)},
      {"pow", of_two(tg::pow)},
      {"mse", of_two(tg::mse)},
      {"mae", of_two(tg::mae)},
      {"huber", of_two(tg::huber)},
      {"binary_cross_entropy", of_two(tg::binary_cross_entropy_with_logits)},
      {"cross_entropy", [=](Var x) { return cross_entropy(x, classes(x)); }},
      {"where", [](Var x) { return where(x > 0.5, x, -x); }},
      {"dropout", [=](Var x) { return dropout(x, 0.5, generator); }},
      {"softmax", [](Var x) { return softmax(x); }},
      {"logsumexp", [](Var x) { return logsumexp(x, 1); }},
      {"layer_norm", [](Var x) { return layer_norm(x); }},
      {"sum_down", [](Var x) { return sum(x, 0); }},
      {"sum_across", [](Var x) { return sum(x, 1); }},
      {"max", [](Var x) { return max(x, 1); }},
      {"prod", [](Var x) { return prod(x, 1); }},
      {"var", [](Var x) { return var(x, 1); }},
      {"transpose", tg::transpose},
      {"reshape", [](Var x) { return reshape(x, {-1, 8}); }},
      {"slice", [](Var x) { return slice(x, 1, 3, 50); }},
      {"concat", [](Var x) { return tg::concat({x, x}, 1); }},
      {"gather", [](Var x) { return gather(x, 1, floor(60 * x)); }},
      {"matmul", [](Var x) { return matmul(x, slice(x, 0, 0, 64)); }},
      {"batched_matmul",
       [](Var x) { return matmul(reshape(x, {-1, 16, 16}), reshape(x, {-1, 16, 16})); }}};
  for (const auto& [name, op] : ops)
    benchmark::RegisterBenchmark(("op/" + name).c_str(), time_op, op)
        ->Arg(100)
        ->Arg(1000)
        ->UseRealTime();
  return true;
}();

}  // namespace
