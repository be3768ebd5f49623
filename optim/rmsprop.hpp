#pragma once

#include <tapegrad/ops/moments.hpp>
#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad {

struct RmspropOptions {
  double lr = 0.01;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
};

// w -= lr g / (sqrt(v) + eps), where v = alpha v + (1 - alpha) g^2.
class Rmsprop : public Optimizer {
 public:
  explicit Rmsprop(std::vector<Parameter> parameters, RmspropOptions options = {})
      : Optimizer(std::move(parameters), options.lr), options_(options) {
    require_fraction("alpha", options.alpha);
  }

 private:
  Var update(std::size_t i, Var w, Var g) override {
    if (options_.weight_decay != 0) g = fma(options_.weight_decay, w, g);
    const Var v = decay_squared(mean_square_[i], g, options_.alpha, 1 - options_.alpha);
    mean_square_[i].assign(v);
    return rms_step(w, g, v, 1, -lr, options_.eps);
  }

  RmspropOptions options_;
  std::vector<Parameter> mean_square_ = state_like_parameters();
};
using RMSprop = Rmsprop;  // PyTorch's spelling

}  // namespace tapegrad
