#include <adolc/adolc.h>
#include <benchmark/benchmark.h>

#include "../programs/tasks.hpp"

namespace {

constexpr short tag = 1;
constexpr int size = 1000;
constexpr tasks::Rosenbrock rosenbrock{size};

void trace(const std::vector<double>& start, int keep_values) {
  trace_on(tag, keep_values);
  std::vector<adouble> x(start.size());
  for (std::size_t i = 0; i < x.size(); ++i) x[i] <<= start[i];
  double value = 0;
  rosenbrock(x) >>= value;
  trace_off();
}

// Tracing keeps the values, so one reverse sweep is all that follows.
void eager(benchmark::State& state) {
  const std::vector<double> start = tasks::starts_of(rosenbrock)[0];
  std::vector<double> slope(start.size());
  double seed = 1;
  for (auto _ : state) {
    trace(start, 1);
    benchmark::DoNotOptimize(fos_reverse(tag, 1, size, &seed, slope.data()));
  }
}
BENCHMARK(eager)->Name("rosenbrock_1000/adolc_eager");

void replay(benchmark::State& state) {
  const std::vector<double> start = tasks::starts_of(rosenbrock)[0];
  std::vector<double> slope(start.size());
  trace(start, 0);
  for (auto _ : state) benchmark::DoNotOptimize(gradient(tag, size, start.data(), slope.data()));
}
BENCHMARK(replay)->Name("rosenbrock_1000/adolc_replay");

}  // namespace
