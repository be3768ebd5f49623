// The gradient of each scalar program, through each interface. The counter `slope` lets the results
// be compared with a peer's.
#include <benchmark/benchmark.h>

#include <tapegrad/tapegrad.hpp>

#include "programs/tasks.hpp"

namespace tg = tapegrad;

namespace {

template <class Task>
auto results_of(const Task& task, const std::vector<tg::Var>& x) {
  if constexpr (requires { task.points; }) {
    return task(x);
  } else {
    return std::array{task(x)};
  }
}

void eager(benchmark::State& state, const auto& task) {
  const auto starts = tasks::starts_of(task);
  std::vector<double> slopes;
  const auto run = [&] {
    for (const std::vector<double>& start : starts) {
      const tg::Tape tape;
      const std::vector<tg::Var> x(start.begin(), start.end());
      for (const tg::Var y : results_of(task, x)) slopes = tg::gradient(y, x);
    }
  };
  run();  // as for the peer, the tape has its memory before the clock starts
  for (auto _ : state) run();
  state.counters["slope"] = slopes[1];
}

enum class Stage : std::uint8_t { uncompiled, planning, checked, replay };

void compiled(benchmark::State& state, const auto& task, Stage stage) {
  const auto with_gradient = [&](tg::Var point) {
    const std::vector<tg::Var> x = unbind(point);
    std::vector<tg::Var> all;
    for (const tg::Var y : results_of(task, x)) all.insert(all.end(), {y, stack(tg::grad(y, x))});
    return all;
  };
  std::vector<tg::Tensor> starts;
  for (const auto& start : tasks::starts_of(task)) starts.emplace_back(task.inputs, start);
  auto f = tg::compile(with_gradient);
  const auto call = [&](const tg::Tensor& start) {
    if (stage == Stage::replay) return f.replay_unchecked(start).back();
    if (stage == Stage::checked) return f(start).back();
    if (stage == Stage::planning) return tg::compile(with_gradient)(start).back();
    const tg::Tape tape;
    return with_gradient(start).back().value();
  };
  if (stage == Stage::planning) starts = {starts.back()};
  double slope = call(starts[0])[1];
  for (auto _ : state) {
    for (const tg::Tensor& start : starts) slope = call(start)[1];
  }
  state.counters["slope"] = slope;
}

const bool registered = [] {
  tasks::for_each([](const std::string& name, auto task) {
    const auto add = [&](const char* interface, auto run) {
      benchmark::RegisterBenchmark((name + interface).c_str(), run);
    };
    add("/eager", [=](benchmark::State& state) { eager(state, task); });
    add("/uncompiled", [=](benchmark::State& state) { compiled(state, task, Stage::uncompiled); });
    add("/checked", [=](benchmark::State& state) { compiled(state, task, Stage::checked); });
    add("/replay", [=](benchmark::State& state) { compiled(state, task, Stage::replay); });
    add("/planning", [=](benchmark::State& state) { compiled(state, task, Stage::planning); });
  });
  return true;
}();

}  // namespace
