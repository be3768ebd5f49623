// The value and gradient of scalar code.
#include <benchmark/benchmark.h>

#include <tapegrad/tapegrad.hpp>

#include "rosenbrock.hpp"

namespace tg = tapegrad;

namespace {

std::array<tg::Var, 3> ten_nodes(tg::Var a, tg::Var b) {
  const tg::Var e = (a + b) - (a * b + b * b * b), y = e * e / 2;
  const auto [da, db] = tg::grad(y, {a, b});
  return {y, da, db};
}

void ten_nodes_eager(benchmark::State& state) {
  double a = -41, b = 2;
  for (auto _ : state) {
    benchmark::DoNotOptimize(a);
    const tg::Tape tape;
    for (const tg::Var each : ten_nodes(a, b)) benchmark::DoNotOptimize(each.item());
  }
}
BENCHMARK(ten_nodes_eager)->Name("ten_nodes/eager");

void ten_nodes_replay(benchmark::State& state) {
  auto f = tg::compile(ten_nodes);
  double a = -41, b = 2;
  for (auto _ : state) {
    benchmark::DoNotOptimize(a);
    for (const tg::Tensor& each : f.replay_unchecked(a, b)) benchmark::DoNotOptimize(each.item());
  }
}
BENCHMARK(ten_nodes_replay)->Name("ten_nodes/replay");

void rosenbrock_eager(benchmark::State& state) {
  const std::vector<double> start = rosenbrock_start();
  std::vector<double> gradient(start.size());
  for (auto _ : state) {
    const tg::Tape tape;
    const std::vector<tg::Var> x(start.begin(), start.end());
    const tg::Var y = rosenbrock(x);
    std::ranges::transform(tg::grad(y, x), gradient.begin(), &tg::Var::item);
    benchmark::DoNotOptimize(y.item() + gradient[0]);
  }
}
BENCHMARK(rosenbrock_eager)->Name("rosenbrock/eager");

void rosenbrock_gradient(benchmark::State& state) {
  const std::vector<double> start = rosenbrock_start();
  for (auto _ : state) {
    const tg::Tape tape;
    const std::vector<tg::Var> x(start.begin(), start.end());
    const tg::Var y = rosenbrock(x);
    benchmark::DoNotOptimize(y.item() + tg::gradient(y, x)[0]);
  }
}
BENCHMARK(rosenbrock_gradient)->Name("rosenbrock/gradient");

std::pair<tg::Var, tg::Var> rosenbrock_and_gradient(tg::Var point) {
  const std::vector<tg::Var> x = unbind(point);
  const tg::Var y = rosenbrock(x);
  return {y, stack(tg::grad(y, x))};
}

void rosenbrock_replay(benchmark::State& state) {
  auto f = tg::compile(rosenbrock_and_gradient);
  const tg::Tensor start({rosenbrock_size}, rosenbrock_start());
  f(start);
  for (auto _ : state) benchmark::DoNotOptimize(f.replay_unchecked(start));
}
BENCHMARK(rosenbrock_replay)->Name("rosenbrock/replay");

// Compiling, at about 20 nodes to an input.
void rosenbrock_plan(benchmark::State& state) {
  const tg::Tensor start = tg::Tensor::ones({state.range(0)});
  for (auto _ : state) benchmark::DoNotOptimize(tg::compile(rosenbrock_and_gradient)(start));
}
BENCHMARK(rosenbrock_plan)
    ->Name("rosenbrock/plan")
    ->Arg(500)
    ->Arg(5000)
    ->Arg(50000)
    ->Unit(benchmark::kMillisecond);

}  // namespace
