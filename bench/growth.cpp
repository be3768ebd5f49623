// Programs whose cost should grow as their work does. Each runs at two sizes, ten times apart in
// work, eagerly and compiled. The compiled time includes planning.
#include <benchmark/benchmark.h>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Tensor, tg::Var;

namespace {

Tensor drawn(const tg::Shape& shape, tg::Dtype dtype = tg::f64) {
  return tg::Random(1).uniform(shape, -0.5, 0.5).to(dtype);
}

Var select_in_loop(int n) {
  const Var x = Tensor::ones({n, 32, 96}, tg::f32);
  Var total;
  for (int t = 0; t < n; ++t) total += sum(square(select(x, 0, t)));
  return grad(total, x);
}

Var select_under_where(int n) {
  const Var x = drawn({n});
  Var total;
  for (int i = 0; i < n; ++i) total += where(x[i] > 0, log(x[i]), 0);
  return grad(total, x);
}

Var gather_in_loop(int n) {
  const Var table = drawn({n, 16});
  Var total;
  for (int i = 0; i < n; ++i) total += sum(square(index_select(table, 0, i * 7 % n)));
  return grad(total, table);
}

Var elements_of_rows(int n) {
  const Var x = drawn({4, n});
  Var total;
  for (int i = 0; i < 4 * n; ++i) total += square(x[i % 4][i / 4]);
  return grad(total, x);
}

Var strided_slices(int n) {
  const Var x = drawn({4 * n});
  Var total;
  for (int i = 0; i < n; ++i) total += sum(square(slice(x, 0, 4 * i, 4 * i + 4, 2)));
  return grad(total, x);
}

Var transpose_in_loop(int n) {
  const Var x = drawn({256, n});
  Var total;
  for (int i = 0; i < n; ++i) total += sum(square(transpose(x)[i]));
  return grad(total, x);
}

Var embedding_in_scan(int n) {
  const Var table = drawn({n, 64});
  const auto step = [&](Var state, Var row) { return sin(state) + index_select(table, 0, row); };
  return grad(sum(tg::scan(step, Tensor::zeros({1, 64}), tg::arange(n))), table);
}

Var long_product(int n) {
  const Var x = 1 + 1e-3 * Var(drawn({n}));
  return grad(prod(x), x);
}

Var uneven_concat(int n) {
  std::vector<Var> parts(static_cast<std::size_t>(n));
  for (int i = 0; Var& part : parts) part = Tensor::ones({1 + i++ % 3});
  return grad(sum(square(concat(parts))), parts).back();
}

Var many_grads(int n) {
  const Var w = 0.5;
  Var last;
  for (int i = 0; i < n; ++i) last = grad(square(sin(w * i) - 1), w);
  return last;
}

Var logistic_hessian(int n) {
  const Var w = drawn({300});
  return hessian(sum(softplus(matmul(drawn({n, 300}), w))), w);
}

Var scalar_hessian(int n) {
  const Var point = drawn({n});
  const std::vector<Var> x = unbind(point);
  Var total;
  for (std::size_t i = 1; i < x.size(); ++i)
    total += 100 * square(x[i] - square(x[i - 1])) + square(1 - x[i]);
  return hessian(total, point);
}

Var running_sum(int n) {
  const Var x = drawn({n});
  return grad(sum(square(cumsum(x, 0))), x);
}

template <bool AsOneNode>
Var neural_ode(int n) {
  static const tg::Mlp field({2, 64, 2}, tg::tanh);
  const auto step = [](Var y) { return y + 1e-3 * field(y); };
  Var y = drawn({256, 2});
  if (AsOneNode) y = tg::iterate(step, y, n);
  for (int i = 0; i < n && !AsOneNode; ++i) y = step(y);
  tg::Sgd(field.parameters(), {.lr = 1e-3}).minimize(mean(square(y)));
  return y;
}

Var simulation(int n) {
  const Var stiffness = 2.0, friction = 0.1;
  const auto step = [&](Var q, Var p) {
    const Var next = p - 1e-4 * (stiffness * sin(q) + friction * p);
    return std::pair{q + 1e-4 * next, next};
  };
  return grad(tg::iterate(step, {1.0, 0.0}, n)[0], stiffness);
}

Var gaussian_process(int n) {
  const Tensor x = drawn({n});
  const Var logs = Tensor({3}, {-2, 0, -2}), scales = exp(logs);
  const Var gaps = (Var(x) - x.reshape({n, 1})) / scales[0];
  const Var l =
      cholesky(square(scales[1]) * exp(-0.5 * square(gaps)) + square(scales[2]) * tg::eye(n));
  return grad(0.5 * sum(square(solve_triangular(l, sin(9 * x)))) + sum(log(diagonal(l))), logs);
}

void add(const std::string& name, Var (*program)(int), int small, int large,
         tg::Dtype dtype = tg::f64) {
  const auto eager = [=](benchmark::State& state) {
    const auto run = [&] {
      const tg::Tape tape(dtype);
      benchmark::DoNotOptimize(program(static_cast<int>(state.range(0))));
    };
    run();  // or only the small size, which is repeated, would find its memory ready
    for (auto _ : state) run();
  };
  const auto compiled = [=](benchmark::State& state) {
    for (auto _ : state)
      tg::compile([&] { return program(static_cast<int>(state.range(0))); }, dtype)();
  };
  benchmark::RegisterBenchmark(("growth/" + name + "/eager").c_str(), eager)
      ->Arg(small)
      ->Arg(large);
  benchmark::RegisterBenchmark(("growth/" + name + "/compiled").c_str(), compiled)
      ->Arg(small)
      ->Arg(large);
}

// A step of SGD on 256 rows of an embedding should not depend on how many rows it has.
void embedding_step(benchmark::State& state, bool is_eager) {
  const tg::Parameter table(drawn({state.range(0), 64}, tg::f32));
  tg::Sgd sgd({table}, {.lr = 0.1});
  const auto step = [&](Var rows) { sgd.minimize(mean(square(index_select(table, 0, rows)))); };
  auto compiled = tg::compile(step);
  const Tensor rows = tg::arange(0, 256 * 19, 19).to(tg::f32);
  const auto run = [&] {
    if (!is_eager) return compiled(rows);
    const tg::Tape tape(tg::f32);
    step(rows);
  };
  run();
  for (auto _ : state) run();
}
BENCHMARK_CAPTURE(embedding_step, , true)
    ->Name("growth/embedding_step/eager")
    ->Arg(50'000)
    ->Arg(500'000);
BENCHMARK_CAPTURE(embedding_step, , false)
    ->Name("growth/embedding_step/compiled")
    ->Arg(50'000)
    ->Arg(500'000);

const bool registered = [] {
  add("select_in_loop", select_in_loop, 500, 5000, tg::f32);
  add("select_under_where", select_under_where, 20'000, 200'000);
  add("gather_in_loop", gather_in_loop, 5000, 50'000);
  add("elements_of_rows", elements_of_rows, 5000, 50'000);
  add("strided_slices", strided_slices, 5000, 50'000);
  add("transpose_in_loop", transpose_in_loop, 500, 5000);
  add("embedding_in_scan", embedding_in_scan, 5000, 50'000);
  add("long_product", long_product, 300'000, 3'000'000);
  add("uneven_concat", uneven_concat, 50'000, 500'000);
  add("many_grads", many_grads, 20'000, 200'000);
  add("logistic_hessian", logistic_hessian, 2000, 20'000);
  add("scalar_hessian", scalar_hessian, 1000, 3162);
  add("cumsum", running_sum, 1'000'000, 10'000'000);
  add("neural_ode", neural_ode<false>, 100, 1000);
  add("neural_ode_by_iterate", neural_ode<true>, 1000, 10'000);
  add("simulation", simulation, 100'000, 1'000'000);
  add("gaussian_process", gaussian_process, 400, 862);
  return true;
}();

}  // namespace
