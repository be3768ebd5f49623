#pragma once

#include <span>
#include <utility>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

// SplitMix64, with its own distributions, because those of <random> differ between libraries.
// The streams of one seed are independent of each other.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
  }
  double normal();
  // A whole number from 0 to count - 1, for a count below 2^32.
  std::size_t below(std::size_t count) {
    const std::uint64_t bits = next();
    return ((bits >> 32) * count + ((bits & 0xffffffff) * count >> 32)) >> 32;
  }
  void shuffle(std::span<std::uint32_t> items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  Tensor uniform(const Shape& shape, double low, double high, Dtype dtype = f64);
  Tensor normal(const Shape& shape, Dtype dtype = f64);

 private:
  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

// A layer or generator that is given no seed takes the next of its thread's: 0, 1, 2, ... So no two
// are alike, and each run of a program is the same.
using Seed = std::optional<std::uint64_t>;
class FreshSeeds {
 public:
  // While it lives, the count goes on from `first` instead.
  explicit FreshSeeds(std::uint64_t first) : outer_(std::exchange(next_, first)) {}
  FreshSeeds(const FreshSeeds&) = delete;
  ~FreshSeeds() { next_ = outer_; }

  static std::uint64_t unless(Seed given) { return given ? *given : next_++; }

 private:
  static inline constinit thread_local std::uint64_t next_ = 0;
  std::uint64_t outer_;
};

}  // namespace tapegrad
