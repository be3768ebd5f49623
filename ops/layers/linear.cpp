#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/ops/layers/linear.hpp>
#include <tapegrad/ops/layers/options.hpp>
#include <tapegrad/ops/matmul.hpp>

namespace tapegrad {
namespace {

Parameter draw(const char* letter, const Shape& shape, std::size_t inputs,
               const LinearOptions& options, std::uint64_t seed) {
  Random random(seed, shape.rank());
  const Tensor value = options.init ? options.init(shape, inputs, random).to(options.dtype)
                                    : detail::initial_weights(random, shape, inputs, options.dtype);
  return Parameter(value, letter + options.label);
}

}  // namespace

Init uniform_init(double low, double high) {
  return [=](const Shape& shape, std::size_t, Random& random) {
    return random.uniform(shape, low, high);
  };
}

Linear::Linear(std::size_t inputs, std::size_t outputs, const LinearOptions& options) {
  const std::uint64_t seed = FreshSeeds::unless(options.seed);
  weight_ = register_parameter("weight", draw("W", {inputs, outputs}, inputs, options, seed),
                               Role::transposed_weight);
  if (options.bias) bias_ = register_parameter("bias", draw("b", {outputs}, inputs, options, seed));
}

const Parameter& Linear::bias() const {
  if (!bias_) fail("Linear: this layer has no bias");
  return *bias_;
}

Var Linear::forward(Arg x) const {
  const Caller caller(x);
  if (!bias_) return matmul(x, weight_);
  const Var weight = weight_;  // the order of the reads is that of the formula
  return detail::matmul_plus(x, weight, *bias_);
}

}  // namespace tapegrad
