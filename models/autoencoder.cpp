// Squeezes each row of a table through a few units, and rebuilds it. A row that is rebuilt badly is
// unlike the others.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using Batch = tg::Design::Batch;

namespace {

// The hidden sizes lead down to the code, and the decoder takes them in reverse.
struct Autoencoder : tg::Module {
  std::shared_ptr<tg::Mlp> encoder, decoder;

  explicit Autoencoder(const tg::Design::Blueprint& plan) {
    const tg::Activation f = tg::activation_named(plan.recipe.activation);
    const tg::MlpOptions options{.dtype = plan.recipe.dtype, .dropout = plan.recipe.dropout};
    std::vector<std::size_t> sizes = plan.sizes();
    sizes.pop_back();
    encoder = register_module("encoder", tg::Mlp(sizes, f, options));
    decoder = register_module("decoder", tg::Mlp({sizes.rbegin(), sizes.rend()}, f, options));
  }
  tg::Var code(tg::Var x) const { return tanh((*encoder)(reshape(x, {x.shape()[0], -1}))); }
  tg::Var forward(tg::Arg x) const override {
    return reshape((*decoder)(code(x).named("code")), x.shape());
  }
};

const tg::RegisterModel model{{
    .summary = "Rebuilds the rows of any table, and gives each one's error (needs --data)",
    .design = {.network = tg::build<Autoencoder>,
               .objective =
                   [](const Batch& b) { return weighted(tg::mse, b.network(b.x), b.x, b.weights); },
               .penalty =
                   [](const Batch& b) {
                     return b.recipe["sparsity"] * mean(abs(b.as<Autoencoder>().code(b.x)));
                   },
               .prediction =
                   [](const Batch& b) {
                     return mean(reshape(square(b.network(b.x) - b.x), {b.x.shape()[0], -1}), 1);
                   },
               .prediction_name = "reconstruction_error"},
    .recipe =
        {.hidden = {32, 3},
         .activation = "tanh",
         .lr = 0.01,
         .lr_half = 50,
         .patience = 20,
         .dtype = tg::f32,
         .own = {{"sparsity", 0.01, "Adds this times the mean size of the code", {0, 0.01, 0.1}}}},
    .columns = {.task = tg::Task::unsupervised},
}};

}  // namespace
