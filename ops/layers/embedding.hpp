#pragma once

#include <tapegrad/ops/layers/module.hpp>
#include <tapegrad/ops/layers/options.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

// Looks up a row of weights for each whole number from 0, which adds an axis at the end.
class Embedding : public Module {
 public:
  Embedding(std::size_t rows, std::size_t width, const LayerOptions& options = {})
      : weight_(register_parameter(
            "weight",
            Parameter(
                Random(FreshSeeds::unless(options.seed)).normal({rows, width}).to(options.dtype),
                "E"))) {}
  const Parameter& weight() const { return weight_; }

 private:
  Var forward(Arg x) const override {
    const Caller caller(x);
    Shape shape = x.shape();
    shape.push_back(weight_.shape()[1]);
    return reshape(index_select(weight_, 0, flatten(x)), shape);
  }
  Parameter weight_;
};

}  // namespace tapegrad
