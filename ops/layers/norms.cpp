#include <tapegrad/ops/layer_norm.hpp>
#include <tapegrad/ops/layers/norms.hpp>

namespace tapegrad {

LayerNorm::LayerNorm(std::size_t width, const NormOptions& options)
    : eps_(options.eps),
      weight_(register_parameter("weight", Tensor::ones({width}, options.dtype))),
      bias_(register_parameter("bias", Tensor::zeros({width}, options.dtype))) {}

Var LayerNorm::forward(Arg x) const {
  if (x.shape().rank() == 0 || x.shape().cols() != weight_.shape()[0])
    fail_at(site_of(x), "LayerNorm: shape {} does not end in {}", x.shape(), weight_.shape()[0]);
  return layer_norm(x, weight_, bias_, eps_);
}

BatchNorm::BatchNorm(std::size_t channels, const NormOptions& options) : options_(options) {
  const Tensor zeros = Tensor::zeros({channels}, options.dtype),
               ones = Tensor::ones({channels}, options.dtype);
  weight_ = register_parameter("weight", ones);
  bias_ = register_parameter("bias", zeros);
  mean_ = register_parameter("running_mean", zeros, Role::state);
  variance_ = register_parameter("running_var", ones, Role::state);
  batches_ = register_parameter("num_batches_tracked", Tensor(0, options.dtype), Role::state);
}

Var BatchNorm::forward(Arg x) const {
  const Caller caller(x);
  const Shape shape = x.shape();
  Shape each = weight_.shape();
  if (shape.rank() < 2 || shape[1] != each[0])
    fail_at(site_of(x), "BatchNorm: shape {} is not [batch, {}, ...]", shape, each[0]);
  while (each.rank() + 1 < shape.rank()) each.push_back(1);
  const auto count = static_cast<double>(shape.without(1).size());

  // One value has no variance, so a batch that small, as an epoch's last may be, is only evaluated.
  const bool learns = is_training() && count > 1;
  const Var centre = learns ? sum_to(x, each) / count : reshape(mean_, each), centred = x - centre;
  const Var variance = learns ? sum_to(square(centred), each) / count : reshape(variance_, each);
  if (learns) {
    const auto follow = [&](const Parameter& running, Var now) {
      running.assign(running + options_.momentum * (reshape(now, running.shape()) - running));
    };
    follow(mean_, centre);
    follow(variance_, variance * (count / (count - 1)));
    batches_.assign(batches_ + 1);
  }
  return fma(centred, reshape(weight_, each) / sqrt(variance + options_.eps), reshape(bias_, each));
}

}  // namespace tapegrad
