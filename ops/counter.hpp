#pragma once

#include <tapegrad/core/parameter.hpp>
#include <tapegrad/ops/compare.hpp>

namespace tapegrad {

// A count that is part of the graph, so a compiled step advances it. float32 cannot count past
// 2^24, so it has two digits in that base.
struct Counter {
  static constexpr double base = 1 << 24;
  Parameter low, high;

  explicit Counter(Dtype dtype) : low(Tensor(0, dtype)), high(Tensor(0, dtype)) {}

  void advance() const {
    const Var next = low + 1;
    const Mask carry = next >= base;
    low.assign(where(carry, 0, next));
    high.assign(high + carry);
  }
  Var count() const { return fma(high, base, low); }
};

}  // namespace tapegrad
