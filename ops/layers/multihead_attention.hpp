#pragma once

#include <tapegrad/ops/layers/linear.hpp>

namespace tapegrad {

struct MultiheadAttentionOptions {
  bool causal = false;
  Dtype dtype = f64;
  Seed seed{};
};

// Attention of [batch, time, width] to itself, or to another sequence, in several heads that share
// the width. It is PyTorch's, with batch_first.
class MultiheadAttention : public Module {
 public:
  MultiheadAttention(std::size_t width, std::size_t heads,
                     const MultiheadAttentionOptions& options = {});

  using Module::operator();
  Var operator()(Arg query, Arg key, Arg value) const;

 private:
  Var forward(Arg x) const override { return (*this)(x, x, x); }

  std::size_t heads_;
  bool is_causal_;
  Parameter weight_, bias_;  // of the queries, keys and values, side by side
  std::shared_ptr<Linear> out_;
};

}  // namespace tapegrad
