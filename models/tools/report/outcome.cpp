#include <tapegrad/models/tools/report/outcome.hpp>

namespace tapegrad {
namespace {

std::optional<Scores> baseline_on(const Dataset& dataset, const Rows& rows) {
  if (dataset.schema.window == 0) return {};
  const std::size_t targets = dataset.schema.targets.size(), inputs = dataset.schema.inputs();
  const Scaler typical = Scaler::fit(dataset.y, Scaling::none);
  std::vector<double> last;
  for (const std::size_t row : rows) {
    for (std::size_t j = 0; j < targets; ++j) {
      double known = NAN;
      for (std::size_t at = j; at < inputs; at += targets)
        known = std::isnan(dataset.x[row * inputs + at]) ? known : dataset.x[row * inputs + at];
      last.push_back(typical.apply(known, j));
    }
  }
  return score(Task::regress, {{rows.size(), targets}, last}, dataset.y.take(rows));
}

}  // namespace

Outcome outcome_of(const Model& model, const Dataset& dataset, const Rows& rows,
                   std::string scored_on) {
  const Examples scored =
      rows.size() == dataset.x.shape()[0] ? dataset.examples() : dataset.examples().take(rows);
  const Task task = dataset.schema.task;
  const Tensor predicted = model.predict(scored.x);
  const Scores scores =
      task == Task::unsupervised ? model.score(scored) : score(task, predicted, scored.y);
  Outcome outcome{model.file(), dataset,   model.recipe(), std::move(scored_on),
                  scores,       predicted, scored.y};
  outcome.baseline = baseline_on(dataset, rows);
  return outcome;
}

Outcome outcome_of(const Model& trained, const Dataset& dataset) {
  Outcome outcome =
      outcome_of(trained, dataset, dataset.scored_rows(),
                 dataset.test_rows == 0
                     ? "the training rows"
                     : fmt::format("the last {} rows, which were held out", dataset.test_rows));
  outcome.trained = &trained;
  return outcome;
}

Outcome outcome_of(const ModelFile& file, const Dataset& dataset, const Recipe& recipe,
                   const CvResult& cv) {
  Outcome outcome{file,      dataset, recipe, "held-out rows", cv.mean, cv.predictions,
                  dataset.y, nullptr, &cv};
  if (dataset.schema.window == 0) return outcome;
  // The first stretch of a series is never held out.
  Rows rows = all_rows(dataset.y.shape()[0]);
  rows.erase(rows.begin(), rows.begin() + cv.folds[0].held_out[0]);
  outcome.predicted = cv.predictions.take(rows), outcome.actual = dataset.y.take(rows);
  std::vector<double> r2, rmse;
  for (const CvResult::Fold& fold : cv.folds) {
    const Scores scores = *baseline_on(dataset, fold.held_out);
    r2.push_back(scores.r2), rmse.push_back(scores.rmse);
  }
  outcome.baseline = {
      .task = Task::regress, .r2 = spread_of(r2).mean, .rmse = spread_of(rmse).mean};
  return outcome;
}

Outcome outcome_of(const ModelFile& file, const Dataset& dataset, const TuneResult& tuned) {
  const std::string rows =
      fmt::format("{} rows that played no part in the choice", tuned.test_targets.shape()[0]);
  return {file,
          dataset,
          tuned.trials[tuned.best].recipe,
          rows,
          tuned.test_scores,
          tuned.test_predictions,
          tuned.test_targets,
          nullptr,
          nullptr,
          &tuned,
          baseline_on(dataset, tuned.test_rows)};
}

std::string wording::baseline(const Outcome& outcome) {
  if (!outcome.baseline) return "";
  return fmt::format(
      "The baseline, the same as the last value, has R2 {:.3f}, RMSE {:.4g}. The model {} it.",
      outcome.baseline->r2, outcome.baseline->rmse,
      outcome.scores.rmse < outcome.baseline->rmse ? "beats" : "does not beat");
}

std::string wording::own_flags(const Recipe& recipe) {
  std::string flags;
  for (const Recipe::Own& each : recipe.own)
    flags += fmt::format(" --{} {}", each.name, each.value);
  return flags;
}

}  // namespace tapegrad
