// What `make run` shows: the tape against hand formulas, XOR, and the seeds network.
#include <fmt/ranges.h>

#include <tapegrad/models/by_hand/seeds.hpp>

#include "seeds/generated_sample.hpp"
#include "seeds/published_run.hpp"

namespace tg = tapegrad;

namespace {

bool show_gradients(const tg::Dataset& seeds) {
  const tg::ModelFile& file = tg::model_file("seeds");
  tg::Model model(file, file.recipe, seeds.schema);
  model.fit_scalers({seeds.x, seeds.y});
  const tg::Examples row = model.prepare(tg::Examples{seeds.x, seeds.y}.take({0}));
  const std::vector<tg::Parameter> parameters = model.network().parameters();
  std::vector<std::vector<double>> values(parameters.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = parameters[i].value().to_vector();
  const auto hand = by_hand::seeds(values, row.x.to_vector(), row.y.to_vector());

  const tg::Tape tape;
  const std::vector<tg::Var> gradients = tg::grad(model.loss(row.x, row.y), parameters);
  fmt::print(
      "1. Gradients of the seeds network on one row\n   {:<9} {:>18} {:>18}   largest difference\n",
      "", "tape", "hand formula");
  double worst = 0;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const tg::Tensor gradient = gradients[i].value();
    double gap = 0;
    for (std::size_t j = 0; j < gradient.size(); ++j)
      gap = std::max(gap, std::abs(gradient[j] - hand[i][j]));
    fmt::print("   dL/d{}[0] {:18.14f} {:18.14f}   {:.0e} in {} values\n", parameters[i].name(),
               gradient[0], hand[i][0], gap, gradient.size());
    worst = std::max(worst, gap);
  }
  return worst < 1e-12;
}

bool show_xor() {
  const tg::Dataset gate = tg::model_file("xor").dataset();
  fmt::print("\n2. XOR of     {:>6}\n", fmt::join(std::array{"00", "01", "10", "11"}, " "));
  const auto solves = [&](const char* name) {
    const tg::Model model = tg::train(name, gate);
    const bool solved = model.score({gate.x, gate.y}).accuracy == 1;
    fmt::print("   {:<10} {:6.2f}   {}\n", name, fmt::join(model.outputs(gate.x).to_vector(), " "),
               solved ? "solved by one hidden layer" : "does not converge: no line separates them");
    return solved;
  };
  return !solves("perceptron") && solves("xor");
}

bool show_folds(const tg::Dataset& seeds, const char* source) {
  const tg::ModelFile& file = tg::model_file("seeds");
  tg::set_num_threads(1);
  const tg::CvResult cv = tg::cross_validate(file.design, file.recipe, tg::problem_of(seeds.schema),
                                             {seeds.x, seeds.y});
  fmt::print("\n3. Five-fold cross-validation on {}\n   folds   ", source);
  for (const auto& fold : cv.folds) fmt::print(" {:.1f}%", 100 * fold.scores.accuracy);
  fmt::print("\n   accuracy {:.1f}%, {} steps at {:.0f} ns a step\n", 100 * cv.mean.accuracy,
             cv.steps(), 1e9 * cv.seconds() / static_cast<double>(cv.steps()));
  return cv.mean.accuracy > 0.9;
}

}  // namespace

int main() try {
  const bool real = std::filesystem::exists(tg::data_dir() / "seeds_dataset.txt");
  const tg::Dataset seeds = real ? tg::model_file("seeds").dataset() : generated_seeds();
  const bool gradients = show_gradients(seeds), gate = show_xor();
  const bool folds = show_folds(
      seeds, real ? "the wheat seeds data" : "a GENERATED sample, not the real seeds data");
  if (real) {
    fmt::print("\n4. The published run, which reports 96.667%\n   {}\n",
               published::summary(published::run(seeds)));
  } else {
    fmt::print(
        "\n4. The published run needs the real data: put seeds_dataset.txt, from "
        "https://archive.ics.uci.edu/dataset/236/seeds, in {}\n",
        tg::data_dir().string());
  }
  return gradients && gate && folds ? 0 : 1;
} catch (const tg::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
