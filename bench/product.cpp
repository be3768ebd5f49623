// One product of square float32 matrices, on one core.
#include <benchmark/benchmark.h>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

void product(benchmark::State& state, bool is_compiled, int size) {
  const tg::Tensor x = tg::Random(0).normal({size, size}, tg::f32);
  const tg::Parameter a(x), b(x);
  auto compiled = tg::compile([&] { return matmul(a, b); }, tg::f32);
  const auto run = [&] {
    if (is_compiled) return compiled();
    const tg::Tape tape(tg::f32);
    return matmul(a, b).value();
  };
  tg::set_num_threads(1);
  run();
  for (auto _ : state) benchmark::DoNotOptimize(run());
  tg::set_num_threads(0);
}

const bool registered = [] {
  for (const int size : {512, 1024, 2048}) {
    for (const bool is_compiled : {true, false}) {
      const std::string name =
          fmt::format("product_{}/{}", size, is_compiled ? "compiled" : "eager");
      benchmark::RegisterBenchmark(name.c_str(), product, is_compiled, size);
    }
  }
  return true;
}();

}  // namespace
