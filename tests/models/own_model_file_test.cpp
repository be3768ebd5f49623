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
    curved = register_module("curved",
                             tg::Mlp(plan.sizes(), tg::activation_named(r.activation),
                                     {.dtype = r.dtype, .seed = r.seed, .dropout = r.dropout}));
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

TEST_CASE("a network of the wrong width is refused before training") {
  const tg::Design wide{
      [](const auto& plan) { return std::make_unique<tg::Linear>(plan.inputs, 8); }};
  CHECK_THAT(error_of([&] { tg::Estimator(wide, {}, {tg::Task::classify, 2, 3}); }),
             Has("[2, 8], and this task needs [2, 3]"));
}

struct WrongBelowZero {
  static constexpr auto name = "wrong_below_zero";
  template <class V>
  static V value(V x) {
    return where(x > 0, x, 0.1 * expm1(x));
  }
  static tg::Var vjp(tg::Var g, tg::Var /*y*/, tg::Var x) { return g * where(x > 0, 1, exp(x)); }
};

TEST_CASE("the check of seeds, whose weights are all positive, tries negative inputs too") {
  const tg::NamedActivation named{"wrong",
                                  [](tg::Var x) { return tg::elementwise<WrongBelowZero>(x); }};
  const tg::Dataset data = tg::read_dataset(TESTS_DIR "/../examples/rings.csv");
  const tg::ModelFile& file = tg::model_file("seeds");
  tg::Model seeds(file, file.recipe_for(data, {{"activation", "wrong"}}), data.schema);
  seeds.fit_scalers({data.x, data.y});
  const tg::StateDict before = seeds.network().state_dict();
  CHECK_THAT(to_string(tg::check_model(seeds, {data.x, data.y})),
             Has("The rule of wrong_below_zero"));
  CHECK(seeds.network().state_dict() == before);
}

namespace {
struct Capped {
  static constexpr auto name = "capped";
  static auto value(auto x) { return where(x < 60, x, 60); }
  static auto vjp(auto g, auto /*y*/, auto /*x*/) { return g; }
};
}  // namespace

TEST_CASE("check finds a fault in an activation beyond the values that the rows reach") {
  const tg::NamedActivation named{"capped", [](tg::Arg x) { return tg::elementwise<Capped>(x); }};
  const tg::Dataset data = tg::read_dataset(TESTS_DIR "/../examples/rings.csv");
  const tg::Model model = tg::train("mlp", data, {{"activation", "capped"}, {"epochs", "1"}});
  CHECK_THAT(to_string(tg::check_model(model, data.examples())), Has("The rule of capped"));
}
