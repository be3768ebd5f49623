#pragma once

#include <tapegrad/ops/dropout.hpp>
#include <tapegrad/ops/layers/module.hpp>

namespace tapegrad {

// Dropout in training mode, and nothing in evaluation mode.
class Dropout : public Module {
 public:
  explicit Dropout(double p, std::uint64_t seed = 0, Dtype dtype = f64)
      : p_(p), generator_(seed, dtype) {
    std::size_t i = 0;
    for (const Parameter& part : generator_.state())
      register_parameter(fmt::format("random{}", i++), part, Role::state);
  }

 private:
  Var forward(Arg x) const override { return is_training() ? dropout(x, p_, generator_) : Var(x); }

  double p_;
  Generator generator_;
};

}  // namespace tapegrad
