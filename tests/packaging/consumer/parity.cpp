// A model file of the user's, with an activation of the user's.
#include "bump.hpp"

namespace {

const tg::NamedActivation named{"bump", bump};

std::unique_ptr<tg::Module> network(const tg::Design::Blueprint& plan) {
  const tg::Recipe& r = plan.recipe;
  return std::make_unique<tg::Mlp>(plan.sizes(), tg::activation_named(r.activation),
                                   tg::MlpOptions{.dtype = r.dtype, .seed = r.seed});
}

const tg::RegisterModel model{{
    .summary = "The parity of four bits",
    .design = {.network = network},
    .recipe = {.hidden = {12}, .activation = "bump", .lr = 0.02, .epochs = 400, .patience = 0},
    .data = {tg::truth_table("odd", {0, 1, 1, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0, 1, 1, 0})},
}};

}  // namespace
