#include <tapegrad/models/kit/tables/text.hpp>
#include <tapegrad/models/tools/report/outcome.hpp>

namespace tapegrad {
namespace {

Tensor last_values(const Dataset& dataset, const Rows& rows) {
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
  return {{rows.size(), targets}, last};
}

// The best guess that ignores the features, scored on the same folds of rows as the model.
Outcome with_baseline(Outcome outcome, const std::vector<Rows>& folds) {
  const Schema& schema = outcome.dataset.schema;
  if (schema.task == Task::unsupervised) return outcome;
  std::vector<double> guess;
  if (schema.task == Task::classify) {
    const std::vector<double>& rows = outcome.scores.rows_by_class;
    const auto commonest = std::ranges::max_element(rows) - rows.begin();
    guess = {static_cast<double>(commonest)};
    outcome.baseline_guess = detail::shown(schema.classes[commonest]);
  } else {
    guess = Scaler::fit(outcome.actual, Scaling::none).mean;
    outcome.baseline_guess = schema.window > 0 ? "the last value" : "the mean";
  }
  std::vector<Scores> scores;
  for (const Rows& rows : folds) {
    const Tensor actual = outcome.dataset.y.take(rows);
    std::vector<double> always;
    while (always.size() < actual.size()) always.append_range(guess);
    scores.push_back(score(
        schema.task,
        schema.window > 0 ? last_values(outcome.dataset, rows) : Tensor(actual.shape(), always),
        actual, std::vector<double>(schema.classes.size() == 2 ? rows.size() : 0)));
  }
  outcome.baseline = mean_of(scores);
  return outcome;
}

}  // namespace

Outcome outcome_of(const Model& model, const Dataset& dataset, const Rows& rows,
                   std::string scored_on) {
  const Examples scored =
      rows.size() == dataset.x.shape()[0] ? dataset.examples() : dataset.examples().take(rows);
  const Task task = dataset.schema.task;
  const Tensor outputs = model.outputs(scored.x), predicted = model.decide(outputs);
  const Scores scores = task == Task::unsupervised
                            ? model.score(scored)
                            : score(task, predicted, scored.y, model.leanings(outputs));
  return with_baseline(
      {model.file(), dataset, model.recipe(), std::move(scored_on), scores, predicted, scored.y},
      {rows});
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
  if (dataset.schema.window > 0) {  // the first stretch of a series is never held out
    Rows rows = all_rows(dataset.y.shape()[0]);
    rows.erase(rows.begin(), rows.begin() + cv.folds[0].held_out[0]);
    outcome.predicted = cv.predictions.take(rows), outcome.actual = dataset.y.take(rows);
  }
  std::vector<Rows> folds(cv.folds.size());
  std::ranges::transform(cv.folds, folds.begin(), &CvResult::Fold::held_out);
  return with_baseline(outcome, folds);
}

Outcome outcome_of(const ModelFile& file, const Dataset& dataset, const TuneResult& tuned) {
  const std::string rows =
      fmt::format("{} rows that played no part in the choice", tuned.test_targets.shape()[0]);
  return with_baseline({file, dataset, tuned.trials[tuned.best].recipe, rows, tuned.test_scores,
                        tuned.test_predictions, tuned.test_targets, nullptr, nullptr, &tuned},
                       {tuned.test_rows});
}

// R2 weighs several targets alike, but is undefined for a target that does not vary.
bool Outcome::beats_baseline() const {
  const double lead = scores.headline() - baseline.value().headline();
  return std::isnan(lead) ? scores.rmse < baseline->rmse : lead > 1e-9;
}

std::string wording::other_scores(const Scores& scores) {
  if (scores.task == Task::unsupervised) return "";
  if (scores.task == Task::regress) return fmt::format(", RMSE {}", rounded(scores.rmse));
  return fmt::format(", balanced accuracy {}{}", percent(scores.balanced_accuracy),
                     std::isnan(scores.auc) ? "" : fmt::format(", AUC {:.3f}", scores.auc));
}

std::string wording::baseline(const Outcome& outcome) {
  if (!outcome.baseline) return "";
  const Scores& scores = *outcome.baseline;
  const bool is_narrow =
      outcome.cv && outcome.scores.headline() - scores.headline() < outcome.cv->spread().deviation;
  return fmt::format("The baseline, always guessing {}, has {} {}{}. The model {}.",
                     outcome.baseline_guess, measure(scores.task),
                     headline(scores.task, scores.headline()), other_scores(scores),
                     !outcome.beats_baseline() ? "does not beat it"
                     : is_narrow               ? "beats it by less than the spread across folds"
                                               : "beats it");
}

std::string wording::own_flags(const Recipe& recipe) {
  std::string flags;
  for (const Recipe::Own& each : recipe.own)
    flags += fmt::format(" --{} {}", each.name, each.value);
  return flags;
}

}  // namespace tapegrad
