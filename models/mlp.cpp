// A multilayer perceptron for any table.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

std::unique_ptr<tg::Module> network(const tg::Design::Blueprint& plan) {
  const tg::Recipe& r = plan.recipe;
  return std::make_unique<tg::Mlp>(
      plan.sizes(), tg::activation_named(r.activation),
      tg::MlpOptions{.dtype = r.dtype, .seed = r.seed, .dropout = r.dropout});
}

const tg::RegisterModel model{{
    .summary = "Classification or regression on any table (needs --data)",
    .design = {.network = network},
    .recipe = {.hidden = {64}, .optimizer = "adamw", .lr = 0.01, .dtype = tg::f32},
}};

}  // namespace
