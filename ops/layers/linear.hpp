#pragma once

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/layers/module.hpp>

namespace tapegrad {

// Draws the initial value of a weight or a bias of a layer with this many inputs.
using Init = std::function<Tensor(const Shape& shape, std::size_t inputs, Random& random)>;
Init uniform_init(double low, double high);

struct LinearOptions {
  Dtype dtype = f64;
  Seed seed{};
  bool bias = true;
  Init init{};          // by default PyTorch's: uniform within 1 / sqrt(inputs) of zero
  std::string label{};  // formulas call the parameters W<label> and b<label>
};

// y = x W + b for rows x. W is [inputs, outputs], and is saved transposed, as PyTorch has it.
class Linear : public Module {
 public:
  Linear(std::size_t inputs, std::size_t outputs, const LinearOptions& options = {});

  const Parameter& weight() const { return weight_; }
  const Parameter& bias() const;
  bool is_built_in() const override { return typeid(*this) == typeid(Linear); }

 private:
  Var forward(Arg x) const override;

  Parameter weight_;
  std::optional<Parameter> bias_;
};

}  // namespace tapegrad
