#include <array>

#include <benchmark/benchmark.h>
#include <floatfann.h>

namespace {

// The seeds shape, in float32 with sigmoids: the nearest that FANN has.
void predict_row(benchmark::State& state) {
  fann* net = fann_create_standard(3, 7, 10, 3);
  fann_set_activation_function_hidden(net, FANN_SIGMOID);
  fann_set_activation_function_output(net, FANN_LINEAR);
  std::array<float, 7> x{0.1F, 0.2F, 0.3F, 0.4F, 0.5F, 0.6F, 0.7F};
  for (auto _ : state) benchmark::DoNotOptimize(fann_run(net, x.data())[0]);
  fann_destroy(net);
}
BENCHMARK(predict_row)->Name("predict_row/fann");

}  // namespace
