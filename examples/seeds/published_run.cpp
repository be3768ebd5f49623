// Reproduces the published seeds run, and compares its weights with an independent
// implementation's.
#include "published_run.hpp"

#include <fstream>

#include <nlohmann/json.hpp>

namespace tg = tapegrad;

int main() {
  if (!std::filesystem::exists(tg::data_dir() / "seeds_dataset.txt")) {
    fmt::print("SKIPPED: published_run (needs seeds_dataset.txt)\n");
    return 77;
  }
  const std::vector<published::Fold> folds = published::run(tg::model_file("seeds").dataset());
  const auto reference =
      nlohmann::json::parse(std::ifstream(EXAMPLES_DIR "/seeds/reference.json"))["folds"];

  bool same_folds = true;
  double worst = 0;
  for (std::size_t k = 0; k < folds.size(); ++k) {
    same_folds = same_folds && reference[k]["test_rows"] == folds[k].test_rows &&
                 reference[k]["correct"] == folds[k].correct;
    for (std::size_t l = 0; l < 2; ++l) {
      const tg::Tensor weight = folds[k].network.layer(l).weight().value(),
                       bias = folds[k].network.layer(l).bias().value();
      for (std::size_t unit = 0, units = bias.size(); unit < units; ++unit) {
        const std::vector<double> expected = reference[k]["final_weights"][l][unit];
        for (std::size_t i = 0; i < expected.size(); ++i) {
          worst = std::max(
              worst, std::abs(expected[i] -
                              (i + 1 < expected.size() ? weight[i * units + unit] : bias[unit])));
        }
      }
    }
  }
  fmt::print("{}\nFinal weights differ from the reference by at most {:.1e}\n",
             published::summary(folds), worst);
  return same_folds && worst < 1e-9 ? 0 : 1;
}
