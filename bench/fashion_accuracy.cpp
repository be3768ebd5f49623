// Trains the fashion workload on the real images.
#include <benchmark/benchmark.h>

#include <tapegrad/models/kit/fashion_mnist.hpp>
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

void fashion_accuracy(benchmark::State& state) try {
  const tg::Dataset data = tg::fashion_mnist();
  const tg::Recipe recipe{.hidden = {256, 128},
                          .batch = 128,
                          .epochs = 10,
                          .scaling = tg::Scaling::min_max,
                          .dtype = tg::f32};
  tg::Estimator model({tg::mlp_network()}, recipe, {tg::Task::classify, 784, 10});
  const tg::Examples training = data.training();
  for (auto _ : state) model.fit(training);
  state.counters["accuracy"] = model.score(data.examples().take(data.scored_rows())).accuracy;
} catch (const tg::Error& error) {
  state.SkipWithError(error.what());
}
BENCHMARK(fashion_accuracy)->Iterations(1)->Unit(benchmark::kSecond)->UseRealTime();

}  // namespace
