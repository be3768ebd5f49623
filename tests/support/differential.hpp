// For tests that run random programs in two ways. TAPEGRAD_PROGRAMS sets how many programs each
// test runs, and TAPEGRAD_FIRST_PROGRAM the first seed.
#pragma once

#include "support/random_program.hpp"

namespace tapegrad::testing {

inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoull(text) : otherwise;
}

inline bool same_signs(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.to_vector(), b.to_vector(),
                            [](double x, double y) { return (x <=> 0) == (y <=> 0); });
}

inline Tensor moved(const Tensor& x, double step, const Tensor& direction) {
  const Tape tape;
  return (Var(x) + step * Var(direction)).value().to(x.dtype());
}

// The kinks, then the outputs, then the loss.
inline std::vector<Var> results_of(const Recorded& recorded) {
  std::vector<Var> results = recorded.kinks;
  results.append_range(recorded.outputs);
  results.push_back(recorded.loss);
  return results;
}

}  // namespace tapegrad::testing
