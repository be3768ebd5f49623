#pragma once

#include <tapegrad/ops/layers/activation.hpp>
#include <tapegrad/ops/layers/dropout.hpp>
#include <tapegrad/ops/layers/linear.hpp>

namespace tapegrad {

struct MlpOptions {
  Dtype dtype = f64;
  Seed seed{};
  Init init{};
  double dropout = 0;  // after each activation
};

// Linear layers of the given sizes, inputs first, with the activation between them. Its tensors
// are named like those of PyTorch's Sequential(Linear, activation, Linear, ...).
class Mlp : public Module {
 public:
  Mlp(const std::vector<std::size_t>& sizes, Activation activation, const MlpOptions& options = {});

  std::size_t depth() const { return layers_.size(); }
  const Linear& layer(std::size_t index) const;
  bool is_built_in() const override {
    return typeid(*this) == typeid(Mlp) && tapegrad::is_built_in(activation_);
  }

 private:
  Var forward(Arg x) const override;

  struct Layer {
    std::shared_ptr<Linear> linear;
    std::shared_ptr<Dropout> dropout;
    std::string sum_name, output_name;
  };
  std::vector<Layer> layers_;
  Activation activation_;
};

}  // namespace tapegrad
