#include <tapegrad/models/tools/report/outcome.hpp>

namespace tapegrad {

Outcome outcome_of(const Model& trained, const Dataset& dataset) {
  const Tensor predicted = trained.predict(dataset.x);
  const Scores scores = score(dataset.schema.task, predicted, dataset.y);
  return {trained.file(), dataset,   trained.recipe(), "the training rows",
          scores,         predicted, dataset.y,        &trained};
}

Outcome outcome_of(const ModelFile& file, const Dataset& dataset, const Recipe& recipe,
                   const CvResult& cv) {
  return {file, dataset, recipe, "held-out rows", cv.mean, cv.predictions, dataset.y, nullptr, &cv};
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
          &tuned};
}

}  // namespace tapegrad
