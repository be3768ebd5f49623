// Everything around the training step, small and at ten times the size.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

tg::Dataset made_up(std::int64_t rows, int features) {
  std::vector<double> classes(static_cast<std::size_t>(rows));
  for (std::size_t i = 0; i < classes.size(); ++i) classes[i] = static_cast<double>(i % 3);
  return tg::make_dataset(tg::Random(0).normal({rows, features}), {{rows}, classes},
                          tg::Task::classify);
}

void predict_row(benchmark::State& state, const char* dtype) {
  const tg::Model model = tg::train("seeds", made_up(30, 7), {{"epochs", "1"}, {"dtype", dtype}});
  std::array<double, 7> x{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7};
  std::array<double, 3> y{};
  for (auto _ : state) {
    model.outputs(x, y);
    benchmark::DoNotOptimize(y);
  }
}
BENCHMARK_CAPTURE(predict_row, f32, "f32");
BENCHMARK_CAPTURE(predict_row, f64, "f64");

void predict_rows(benchmark::State& state) {
  const tg::Model model = tg::train("mlp", made_up(30, 20), {{"epochs", "1"}});
  const tg::Tensor x = made_up(state.range(0), 20).x;
  for (auto _ : state) benchmark::DoNotOptimize(model.predict(x));
}
BENCHMARK(predict_rows)->Arg(10'000)->Arg(100'000)->UseRealTime();

void optimizer(benchmark::State& state, const char* name) {
  const tg::Parameter w(tg::Random(0).normal({state.range(0), 100}, tg::f32));
  const auto rule = tg::make_optimizer({.optimizer = name}, {w});
  auto step = tg::compile([&] { rule->step({w}); }, tg::f32);
  for (auto _ : state) step();
}
BENCHMARK_CAPTURE(optimizer, sgd, "sgd")->Arg(100)->Arg(1000)->UseRealTime();
BENCHMARK_CAPTURE(optimizer, nesterov, "nesterov")->Arg(100)->Arg(1000)->UseRealTime();
BENCHMARK_CAPTURE(optimizer, adam, "adam")->Arg(100)->Arg(1000)->UseRealTime();
BENCHMARK_CAPTURE(optimizer, rmsprop, "rmsprop")->Arg(100)->Arg(1000)->UseRealTime();

void hessian(benchmark::State& state) {
  const tg::Tensor start = tg::Random(0).normal({state.range(0)});
  for (auto _ : state) {
    const tg::Tape tape;
    const tg::Var x = start;
    benchmark::DoNotOptimize(tg::hessian(logsumexp(sin(x) * x), x).value());
  }
}
BENCHMARK(hessian)->Arg(30)->Arg(300);

void checker(benchmark::State& state) {
  const tg::Mlp net({7, static_cast<std::size_t>(state.range(0)), 3}, tg::tanh);
  const tg::Tensor x = tg::Random(0).normal({4, 7});
  for (auto _ : state)
    benchmark::DoNotOptimize(
        tg::check_gradients([&] { return sum(square(net(x))); }, net.parameters()));
}
BENCHMARK(checker)->Arg(30)->Arg(300);

void read_table(benchmark::State& state) {
  tg::Random random(0);
  std::string text;
  for (std::int64_t row = 0; row < state.range(0); ++row) {
    for (int column = 0; column < 10; ++column) text += fmt::format("{:.4f},", random.normal());
    text += row % 2 == 0 ? "yes\n" : "no\n";
  }
  for (auto _ : state) benchmark::DoNotOptimize(tg::make_dataset(tg::parse_table(text, "table")));
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(text.size()));
}
BENCHMARK(read_table)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

void model_file(benchmark::State& state, bool load) {
  const tg::Model model = tg::train("mlp", made_up(30, 100),
                                    {{"epochs", "1"}, {"hidden", std::to_string(state.range(0))}});
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("tapegrad-bench-{}", getpid());
  model.save(path);
  for (auto _ : state) load ? void(tg::Model::load(path)) : model.save(path);
  std::filesystem::remove(path);
}
BENCHMARK_CAPTURE(model_file, save, false)->Arg(100)->Arg(1000)->UseRealTime();
BENCHMARK_CAPTURE(model_file, load, true)->Arg(100)->Arg(1000)->UseRealTime();

void tune(benchmark::State& state) {
  const tg::Dataset data = made_up(state.range(0), 10);
  const tg::Recipe recipe{.epochs = 10, .dtype = tg::f32};
  for (auto _ : state) {
    benchmark::DoNotOptimize(tg::tune(tg::model_file("mlp").design, recipe,
                                      tg::problem_of(data.schema), {data.x, data.y},
                                      tg::Grid::around(recipe)));
  }
}
BENCHMARK(tune)->Arg(300)->Arg(3000)->Unit(benchmark::kMillisecond)->UseRealTime();

}  // namespace
