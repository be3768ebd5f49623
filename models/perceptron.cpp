// One threshold unit, y = step(w.x - theta). The threshold is the weight of a constant -1.
#include <tapegrad/models/by_hand/perceptron.hpp>
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

struct Network : tg::Module {
  tg::Parameter w;

  explicit Network(const tg::Design::Blueprint& plan)
      : w(register_parameter(
            "w", tg::Random(plan.recipe.seed)
                     .uniform({plan.inputs + 1, plan.outputs}, -0.5, 0.5, plan.recipe.dtype))) {}
  tg::Var forward(tg::Arg x) const override {
    return matmul(tg::concat({x, tg::broadcast_to(-1, {x.shape()[0], 1})}, 1).named("a"), w);
  }
};

// With the output held constant, the gradient of this is the perceptron rule.
tg::Var criterion(tg::Arg s, tg::Arg t) { return sum((stop_gradient(step(s)) - t) * s); }

const tg::RegisterModel model{{
    .summary = "One threshold unit, on the gates and, or, not and xor",
    .design = {.network = tg::build<Network>,
               .loss = criterion,
               .coding = tg::Coding::binary,
               .output = tg::step,
               .replay_unchecked = true},
    .recipe = {.hidden = {},
               .optimizer = "sgd",
               .lr = 0.1,
               .batch = 1,
               .epochs = 100,
               .scaling = tg::Scaling::none},
    .data = {tg::truth_table("and", {0, 0, 0, 1}), tg::truth_table("or", {0, 1, 1, 1}),
             tg::truth_table("not", {1, 0}), tg::truth_table("xor", {0, 1, 1, 0})},
    .by_hand =
        [](const tg::ModelFile::HandCase& c) {
          return std::vector<std::vector<double>>{
              by_hand::perceptron(c.parameters[0], c.x, c.target[0])};
        },
    .verdict =
        [](const tg::Scores& scores) {
          return scores.accuracy == 1 ? "The perceptron converged."
                                      : "The perceptron did not converge; it can only if a line "
                                        "separates the classes.";
        },
}};

}  // namespace
