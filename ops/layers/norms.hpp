#pragma once

#include <tapegrad/ops/layers/module.hpp>

namespace tapegrad {

struct NormOptions {
  Dtype dtype = f64;
  double eps = 1e-5;
  double momentum = 0.1;  // BatchNorm's: the share of each batch in the running statistics
};

// Gives each row mean 0 and variance 1 along the last axis, and then scales and shifts it.
class LayerNorm : public Module {
 public:
  explicit LayerNorm(std::size_t width, const NormOptions& options = {});

 private:
  Var forward(Arg x) const override;
  double eps_;
  Parameter weight_, bias_;
};

// The same for each channel of [batch, channels, ...], over all the other axes. In evaluation mode
// it uses running statistics of the batches that it was trained on.
class BatchNorm : public Module {
 public:
  explicit BatchNorm(std::size_t channels, const NormOptions& options = {});

 private:
  Var forward(Arg x) const override;
  NormOptions options_;
  Parameter weight_, bias_, mean_, variance_, batches_;
};

}  // namespace tapegrad
