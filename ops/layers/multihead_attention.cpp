#include <cmath>

#include <tapegrad/ops/attention.hpp>
#include <tapegrad/ops/layers/multihead_attention.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

MultiheadAttention::MultiheadAttention(std::size_t width, std::size_t heads,
                                       const MultiheadAttentionOptions& options)
    : heads_(heads), is_causal_(options.causal) {
  if (heads == 0 || width % heads != 0)
    fail("MultiheadAttention: {} heads cannot share a width of {} equally", heads, width);
  Random random(FreshSeeds::unless(options.seed));
  const double bound = std::sqrt(1.5 / static_cast<double>(width));  // Glorot's
  weight_ = register_parameter("in_proj_weight",
                               random.uniform({width, 3 * width}, -bound, bound, options.dtype),
                               Role::transposed_weight);
  bias_ = register_parameter("in_proj_bias", Tensor::zeros({3 * width}, options.dtype));
  out_ = register_module("out_proj",
                         Linear(width, width, {.dtype = options.dtype, .seed = random.next()}));
}

Var MultiheadAttention::operator()(Arg query, Arg key, Arg value) const {
  const Caller caller(query);
  const std::size_t width = weight_.shape()[0];
  const auto in_heads = [&](const Arg& x, std::int64_t part) {
    const Shape shape = x.shape();
    if (shape.rank() != 3 || shape[2] != width)
      fail_at(site_of(x), "MultiheadAttention: shape {} is not [batch, time, {}]", shape, width);
    const auto size = static_cast<std::int64_t>(width);
    const auto own = [&](Var all) { return slice(all, -1, part * size, (part + 1) * size); };
    const Var weight = own(weight_), projected = detail::matmul_plus(x, weight, own(bias_));
    return permute(reshape(projected, {shape[0], shape[1], heads_, width / heads_}), {0, 2, 1, 3});
  };
  const Var q = in_heads(query, 0).named("Q"), k = in_heads(key, 1).named("K"),
            v = in_heads(value, 2).named("V");
  return (*out_)(reshape(permute(attention(q, k, v, {is_causal_}), {0, 2, 1, 3}), query.shape()));
}

}  // namespace tapegrad
