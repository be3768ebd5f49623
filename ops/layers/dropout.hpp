#pragma once

#include <tapegrad/ops/dropout.hpp>
#include <tapegrad/ops/layers/module.hpp>

namespace tapegrad {

// Dropout in training mode, and nothing in evaluation mode.
class Dropout : public Module {
 public:
  explicit Dropout(double p, Seed seed = {}, Dtype dtype = f32) : p_(p), generator_(seed, dtype) {
    std::size_t i = 0;
    for (const Parameter& part : generator_.state())
      register_parameter(fmt::format("random{}", i++), part, Role::random_stream);
  }

 private:
  Var forward(Arg x) const override {
    return is_training() ? dropout(x, p_, generator_) : identity(x);
  }

  double p_;
  Generator generator_;
};

}  // namespace tapegrad
