#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

struct AttentionOptions {
  bool causal = false;  // query i sees the keys up to i
};

// softmax(q k^T / sqrt(width)) v, for [batch, heads, time, width] or any fewer leading axes.
Var attention(Arg q, Arg k, Arg v, const AttentionOptions& options = {});

}  // namespace tapegrad
