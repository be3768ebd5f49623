#include <algorithm>

#include <tapegrad/models/kit/estimator.hpp>
#include <tapegrad/models/kit/folds.hpp>
#include <tapegrad/models/kit/penalties.hpp>

namespace tapegrad {
namespace {

// From 0 for guessing, or worse, to 1 for no error.
double skill(const Scores& scores) {
  const auto classes = std::ranges::count_if(scores.rows_by_class, [](double n) { return n > 0; });
  const double chance = 1 / static_cast<double>(std::max<std::ptrdiff_t>(classes, 2));
  return std::fmax(0, scores.task == Task::regress
                          ? scores.r2
                          : (scores.balanced_accuracy - chance) / (1 - chance));
}

// How much better a small network with no penalty does on the rows that it was trained on than on
// the others: 0 if no better, and 1 if it only memorises. It trains two, on halves of a sample.
double overfitting(const Problem& problem, const Examples& examples) try {
  constexpr std::size_t fewest_rows = 20, most_rows = 2000, steps = 400, batch = 32;
  Rows rows = all_rows(examples.rows());
  if (rows.size() < fewest_rows) return 0;
  Random(1).shuffle(rows);
  rows.resize(std::min(rows.size(), most_rows));
  const Examples sample = examples.take(rows);
  Fold halves = held_out(sample, problem, 2, Random(1));
  double gap = 0;
  for (int turn = 0; turn < 2; ++turn, std::swap(halves.train, halves.test)) {
    const Examples seen = sample.take(halves.train);
    const std::size_t epochs = steps / (seen.rows() / batch + 1);
    Estimator pilot({.network = mlp_network()},
                    {.hidden = {32}, .lr = 0.02, .batch = batch, .epochs = epochs, .dtype = f32},
                    problem);
    pilot.fit(seen);
    gap += (skill(pilot.score(seen)) - skill(pilot.score(sample.take(halves.test)))) / 2;
  }
  return std::max(gap, 0.0);
} catch (const Error&) {
  return 0;  // values beyond float32, say, which the real run may suit or will report
}

}  // namespace

// Chance correlations are about 1 / sqrt(rows), and the penalties have to outweigh them. The cube
// spares the tables that a network can learn.
void detail::choose_penalties(Recipe& recipe, const Problem& problem, const Examples& training) {
  const double millionths =
      1e6 * std::pow(overfitting(problem, training), 3) / std::sqrt(training.rows());
  recipe.l1 = std::round(millionths / 5) / 1e6;
  recipe.l2 = std::round(millionths) / 1e6;
}

}  // namespace tapegrad
