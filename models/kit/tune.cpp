#include <tapegrad/models/kit/folds.hpp>
#include <tapegrad/models/kit/tune.hpp>

namespace tapegrad {

Grid Grid::around(const Recipe& recipe) {
  Grid grid{{}, {0.999, 0.9999, 0.99999}, {recipe.lr / 3, recipe.lr, recipe.lr * 3}};
  for (const std::size_t halves : {1, 2, 4}) {
    std::vector<std::size_t> sizes = recipe.hidden;
    for (std::size_t& size : sizes) size = (size * halves + 1) / 2;
    if (grid.hidden.empty() || grid.hidden.back() != sizes) grid.hidden.push_back(sizes);
  }
  for (const Recipe::Own& each : recipe.own) {
    if (!each.tried.empty()) grid.own[each.name] = each.tried;
  }
  return grid;
}

TuneResult tune(const Design& design, const Recipe& recipe, const Problem& problem,
                const Examples& examples, const Grid& grid, const CvOptions& options) {
  constexpr std::size_t parts = 5;
  if (examples.rows() < 2 * parts)
    fail("tuning needs at least {} rows, and there are {}", 2 * parts, examples.rows());
  const Fold split = held_out(examples, problem, parts, Random(~recipe.seed));
  const Examples training = examples.take(split.train);

  std::vector<Recipe> recipes;
  for (const auto& hidden : grid.hidden) {
    for (const double lambda : grid.lambda) {
      for (const double lr : grid.lr) {
        Recipe& trial = recipes.emplace_back(recipe);
        trial.hidden = hidden, trial.lambda = lambda, trial.lr = lr;
      }
    }
  }
  for (const auto& [name, values] : grid.own) {
    const std::vector<Recipe> so_far = std::exchange(recipes, {});
    for (const double value : values) {
      for (const Recipe& each : so_far) recipes.emplace_back(each).set(name, fmt::to_string(value));
    }
  }
  if (recipes.empty()) fail("tune: the grid needs at least one hidden size, lambda and rate");
  auto results = cross_validate_each(design, recipes, problem, training, options);

  // The first of equals wins, so list smaller networks first. R2 can be undefined in tiny folds.
  TuneResult tuned;
  const auto merit = [&](const std::optional<CvResult>& cv) {
    if (!cv) return -HUGE_VAL;
    if (problem.task == Task::unsupervised) return -cv->mean.loss;
    return std::isnan(cv->mean.headline()) ? -cv->mean.rmse : cv->mean.headline();
  };
  tuned.best =
      static_cast<std::size_t>(std::ranges::max_element(results, {}, merit) - results.begin());
  if (!results[tuned.best])
    fail<Diverged>("training diverged in every trial; lower the learning rate");
  for (std::size_t i = 0; i < recipes.size(); ++i)
    tuned.trials.push_back({recipes[i], std::move(results[i])});

  Estimator chosen(design, recipes[tuned.best], problem);
  chosen.fit(training);
  tuned.history = chosen.history();
  tuned.test_predictions = chosen.predict(examples.x.take(split.test));
  tuned.test_targets = examples.y.take(split.test);
  tuned.test_scores = chosen.score(examples.take(tuned.test_rows = split.test));
  return tuned;
}

}  // namespace tapegrad
