#include <algorithm>

#include <tapegrad/ops/layers/mlp.hpp>

namespace tapegrad {

Mlp::Mlp(const std::vector<std::size_t>& sizes, Activation activation, const MlpOptions& options)
    : activation_(std::move(activation)) {
  if (sizes.size() < 2 || std::ranges::contains(sizes, 0U)) {
    fail("Mlp: give at least two sizes, for the inputs and the outputs, each 1 or more");
  }
  Random seeds(FreshSeeds::unless(options.seed));
  for (std::size_t i = 0; i + 1 < sizes.size(); ++i) {
    const std::string label = std::to_string(i + 1), suffix = sizes.size() > 3 ? label : "";
    const LinearOptions linear{
        .dtype = options.dtype, .seed = seeds.next(), .init = options.init, .label = label};
    Layer layer{register_module(std::to_string(2 * i), Linear(sizes[i], sizes[i + 1], linear)),
                {},
                "z" + suffix,
                "h" + suffix};
    const std::uint64_t dropout_seed = seeds.next();
    if (options.dropout != 0 && i + 2 < sizes.size()) {
      layer.dropout = register_module(std::to_string(2 * i + 1),
                                      Dropout(options.dropout, dropout_seed, options.dtype));
    }
    layers_.push_back(std::move(layer));
  }
}

const Linear& Mlp::layer(std::size_t index) const {
  if (index >= depth())
    fail("Mlp: there is no layer {}; they count from 0 to {}", index, depth() - 1);
  return *layers_[index].linear;
}

Var Mlp::forward(Arg x) const {
  Var h = x;
  for (const Layer& layer : std::span(layers_).first(depth() - 1)) {
    const Var z = (*layer.linear)({h, x.site}).named(layer.sum_name);
    h = activation_({z, x.site});
    if (layer.dropout) h = (*layer.dropout)({h, x.site});
    h.named(layer.output_name);
  }
  return (*layers_.back().linear)({h, x.site});
}

}  // namespace tapegrad
