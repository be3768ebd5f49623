// XOR, at any depth. There are no biases: the input gets a constant 1, and each hidden layer one
// unit more. Every layer has the activation, the last one too.
#include <tapegrad/models/by_hand/xor.hpp>
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

bool is_logistic(const tg::Recipe& r) {
  return r.activation == "logistic" || r.activation == "sigmoid";
}

struct Network : tg::Module {
  std::vector<tg::Parameter> weights;
  tg::Activation f;

  explicit Network(const tg::Design::Blueprint& plan)
      : f(tg::activation_named(plan.recipe.activation)) {
    const std::vector<std::size_t> sizes = plan.sizes();
    // Signals fade through logistic or deep layers unless the weights start larger.
    const std::size_t depth = plan.recipe.hidden.size();
    const double reach = is_logistic(plan.recipe) ? (depth > 1 ? 3 : 1.5) : (depth > 2 ? 1 : 0.25);
    tg::Random random(plan.recipe.seed);
    for (std::size_t l = 1; l < sizes.size(); ++l) {
      const tg::Shape shape{sizes[l - 1] + 1, sizes[l] + (l + 1 < sizes.size())};
      weights.push_back(register_parameter(
          fmt::format("W{}", l), random.uniform(shape, -reach, reach, plan.recipe.dtype)));
    }
  }
  tg::Var forward(tg::Arg x) const override {
    tg::Var a = tg::concat({x, tg::broadcast_to(1, {x.shape()[0], 1})}, 1).named("a0");
    for (std::size_t l = 0; l < weights.size(); ++l)
      a = f(matmul(a, weights[l])).named(fmt::format("a{}", l + 1));
    return a;
  }
};

const tg::RegisterModel model{{
    .summary = "XOR: 2-2-1, tanh or logistic, at any depth",
    .design = {.network = tg::build<Network>,
               .loss = tg::half_sse,
               .coding = tg::Coding::binary,
               .replay_unchecked = true},
    .recipe = {.hidden = {2},
               .activation = "tanh",
               .optimizer = "sgd",
               .lr = 0.2,
               .batch = 1,
               .epochs = 2500,
               .scaling = tg::Scaling::none,
               .order = tg::Order::drawn},
    .adapt =
        [](tg::Recipe& r, const tg::Dataset&) {
          if (r.hidden.size() > 2) r.lr = 0.1;
          if (is_logistic(r)) r.lr = r.hidden.size() > 1 ? 1 : 3, r.epochs = 20'000;
        },
    .data = {tg::truth_table("xor", {0, 1, 1, 0})},
    .by_hand =
        [](const tg::ModelFile::HandCase& c) {
          const bool applies = is_logistic(c.recipe) || c.recipe.activation == "tanh";
          return applies ? by_hand::xor_network(c.parameters, c.x, c.target, is_logistic(c.recipe))
                         : decltype(c.parameters){};
        },
}};

}  // namespace
