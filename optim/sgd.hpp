#pragma once

#include <tapegrad/ops/moments.hpp>
#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad {

struct SgdOptions {
  double lr = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
};

// w -= lr g. With momentum, v = momentum v + g takes the place of g; Nesterov's form looks one
// step further, and uses g + momentum v.
class Sgd : public Optimizer {
 public:
  explicit Sgd(std::vector<Parameter> parameters, SgdOptions options = {})
      : Optimizer(std::move(parameters), options.lr), options_(options) {
    require_fraction("momentum", options.momentum);
    if (options.momentum != 0) velocity_ = state_like_parameters();
  }

 private:
  bool rests_without_gradient() const override {
    return options_.momentum == 0 && options_.weight_decay == 0;
  }
  void begin_step() override { descent_ = -lr; }
  Var update(std::size_t i, Var w, Var g) override {
    if (options_.weight_decay != 0) g = fma(options_.weight_decay, w, g);
    if (options_.momentum != 0) {
      const Var v = decay(velocity_[i], g, options_.momentum, 1);
      velocity_[i].assign(v);
      g = options_.nesterov ? fma(options_.momentum, v, g) : v;
    }
    return fma(descent_, g, w);
  }

  SgdOptions options_;
  std::vector<Parameter> velocity_;
  Var descent_;  // recorded once for all parameters
};

}  // namespace tapegrad
