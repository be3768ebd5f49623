#pragma once

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/counter.hpp>

namespace tapegrad {

// Random numbers as ops. Each is a hash of the seed, the number of draws so far and its position,
// so eager and compiled code, on any number of threads, draw the same ones.
class Generator {
 public:
  // The precision of its state does not change what it draws.
  explicit Generator(Seed seed = {}, Dtype dtype = f32);

  // New numbers in [0, 1), each time that it runs.
  Var uniform(const Shape& shape) const;
  // The same from the standard normal distribution.
  Var normal(const Shape& shape) const;
  // What has to be saved to continue the stream.
  std::vector<Parameter> state() const { return {key_, draws_.low, draws_.high}; }

 private:
  Parameter key_;
  Counter draws_;
};

// Zeroes each element with probability p, and scales the others by 1 / (1 - p).
Var dropout(Arg x, double p, const Generator& generator);

}  // namespace tapegrad
