// The model file of docs/model-files.md.
#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"

namespace {

// Two layers, and a straight path from the inputs to the outputs.
struct Network : tg::Module {
  std::shared_ptr<tg::Mlp> curved;
  std::shared_ptr<tg::Linear> straight;

  explicit Network(const tg::Design::Blueprint& plan) {
    const tg::Recipe& r = plan.recipe;
    curved = register_module("curved", tg::Mlp(plan.sizes(), tg::activation_named(r.activation),
                                               {.dtype = r.dtype, .seed = r.seed}));
    straight = register_module(
        "straight", tg::Linear(plan.inputs, plan.outputs, {.dtype = r.dtype, .seed = r.seed + 1}));
  }
  tg::Var forward(tg::Arg x) const override { return (*curved)(x) + (*straight)(x); }
};

const tg::RegisterModel model{{
    .name = "skip",
    .summary = "An MLP with a skip connection",
    .design = {.network = tg::build<Network>},
    .recipe = {.hidden = {16}, .activation = "tanh", .lr = 0.02, .epochs = 200},
}};

}  // namespace

TEST_CASE("a user's model file trains, passes its check, and is rebuilt from its saved form") {
  const tg::Dataset data = tg::read_dataset(TESTS_DIR "/../examples/rings.csv");
  const tg::Model trained = tg::train("skip", data);
  CHECK(trained.score({data.x, data.y}).accuracy > 0.95);
  CHECK(tg::check_model(trained, {data.x, data.y}).passed);
  CHECK(tg::Model::from_file(trained.to_file()).outputs(data.x) == trained.outputs(data.x));
}
