// The fixed costs of a call, on ten scalar nodes.
#include <benchmark/benchmark.h>

#include <tapegrad/tapegrad.hpp>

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

}  // namespace
