#include <benchmark/benchmark.h>
#include <codi.hpp>

#include "../programs/tasks.hpp"

namespace {

using Real = codi::RealReverse;

template <std::size_t Count>
void differentiate(std::vector<Real>& x, std::array<Real, Count> results,
                   std::vector<double>& slopes) {
  Real::Tape& tape = Real::getTape();
  for (Real& y : results) tape.registerOutput(y);
  tape.setPassive();
  for (Real& y : results) {
    if (&y != results.data()) tape.clearAdjoints();
    y.setGradient(1);
    tape.evaluate();
    for (std::size_t i = 0; i < x.size(); ++i) slopes[i] = x[i].getGradient();
  }
  tape.reset();
}

void differentiate(std::vector<Real>& x, const Real& y, std::vector<double>& slopes) {
  differentiate(x, std::array{y}, slopes);
}

const bool registered = [] {
  tasks::for_each([](const std::string& name, auto task) {
    benchmark::RegisterBenchmark((name + "/codipack").c_str(), [task](benchmark::State& state) {
      const auto starts = tasks::starts_of(task);
      std::vector<double> slopes(task.inputs);
      const auto run = [&] {
        for (const std::vector<double>& start : starts) {
          Real::getTape().setActive();
          std::vector<Real> x(start.begin(), start.end());
          for (Real& each : x) Real::getTape().registerInput(each);
          differentiate(x, task(x), slopes);
        }
      };
      run();
      for (auto _ : state) run();
      state.counters["slope"] = slopes[1];
    });
  });
  return true;
}();

}  // namespace
