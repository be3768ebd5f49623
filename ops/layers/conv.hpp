#pragma once

#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/layers/module.hpp>
#include <tapegrad/ops/layers/options.hpp>

namespace tapegrad {

struct ConvLayerOptions {
  std::size_t stride = 1, padding = 0;
  Dtype dtype = f64;
  Seed seed{};
};

// From `inputs` channels to `outputs`, with a kernel of `size` along each of 1 or 2 axes.
template <std::size_t Axes>
class Conv : public Module {
 public:
  Conv(std::size_t inputs, std::size_t outputs, std::size_t size,
       const ConvLayerOptions& options = {})
      : options_{options.stride, options.padding} {
    Random random(FreshSeeds::unless(options.seed));
    Shape shape{outputs, inputs, size};
    if (Axes == 2) shape.push_back(size);
    const auto drawn = [&](const Shape& own, const char* letter) {
      const std::size_t terms = shape.without(0).size();
      return Parameter(detail::initial_weights(random, own, terms, options.dtype), letter);
    };
    weight_ = register_parameter("weight", drawn(shape, "K"));
    bias_ = register_parameter("bias", drawn({outputs}, "c"));
  }
  const Parameter& weight() const { return weight_; }
  const Parameter& bias() const { return bias_; }

 private:
  Var forward(Arg x) const override {
    return Axes == 2 ? conv2d(x, weight_, bias_, options_) : conv1d(x, weight_, bias_, options_);
  }

  ConvOptions options_;
  Parameter weight_, bias_;
};
using Conv1d = Conv<1>;
using Conv2d = Conv<2>;

}  // namespace tapegrad
