#pragma once

#include <functional>
#include <vector>

#include <tapegrad/core/recording/observer.hpp>
#include <tapegrad/core/support/threads.hpp>

namespace tapegrad {

// Independent pieces of work whose results are plain numbers, so that they can run anywhere.
using Job = std::function<std::vector<double>(std::size_t index)>;
// Runs jobs 0 to count - 1 and returns all their results, in order.
using JobRunner = std::function<std::vector<std::vector<double>>(std::size_t count, const Job&)>;

inline std::vector<std::vector<double>> run_on_threads(std::size_t count, const Job& job) {
  std::vector<std::vector<double>> results(count);
  const auto run = [&](std::size_t i) { results[i] = job(i); };
  if (Observer::any()) {  // such as DetectAnomaly, which watches this thread only
    for (std::size_t i = 0; i < count; ++i) run(i);
  } else {
    parallel_for(count, run);
  }
  return results;
}

}  // namespace tapegrad
