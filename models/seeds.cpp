// Three varieties of wheat from seven measurements of a kernel.
// Data: Charytanowicz, Niewczas, Kulczycki, Kowalski and Lukasik; doi:10.24432/C5H30K, CC BY 4.0.
#include <tapegrad/models/by_hand/seeds.hpp>
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

const tg::RegisterModel model{{
    .summary = "Wheat varieties: 7-10-3, softplus, one row a step",
    .design = {.network = tg::mlp_network(tg::uniform_init(0, 1)),
               .loss = tg::half_sse,
               .coding = tg::Coding::one_hot},
    .recipe = {.hidden = {10},
               .activation = "softplus",
               .optimizer = "sgd",
               .lr = 0.005,
               .batch = 1,
               .epochs = 500,
               .scaling = tg::Scaling::min_max},
    .data = {tg::table_file("seeds_dataset.txt", "https://archive.ics.uci.edu/dataset/236/seeds")},
    .by_hand =
        [](const tg::ModelFile::HandCase& c) {
          const bool applies = c.recipe.hidden.size() == 1 && c.recipe.activation == "softplus";
          return applies ? by_hand::seeds(c.parameters, c.x, c.target) : decltype(c.parameters){};
        },
}};

}  // namespace
