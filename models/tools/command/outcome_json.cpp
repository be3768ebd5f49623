#include <tapegrad/models/tools/command/json.hpp>
#include <tapegrad/models/tools/command/outcome.hpp>

namespace tapegrad::command {
namespace {

void add_scores(Json& json, Scores scores, std::size_t classes) {
  if (scores.task == Task::classify) {
    json["accuracy"] = scores.accuracy;
    json["balanced_accuracy"] = scores.balanced_accuracy;
    scores.recall.resize(classes, NAN);
    json["recall"] = scores.recall;
    if (classes == 2) json["auc"] = scores.auc;
  } else if (scores.task == Task::unsupervised) {
    json["objective"] = scores.loss;
  } else {
    json["r2"] = scores.r2;
    json["rmse"] = scores.rmse;
    if (scores.r2_by_target.size() < 2) return;
    json["r2_by_target"] = scores.r2_by_target;
    json["rmse_by_target"] = scores.rmse_by_target;
  }
}

void add_effort(Json& json, std::size_t steps, double seconds, double loss) {
  json["steps"] = steps;
  json["train_seconds"] = seconds;
  json["loss"] = loss;
}

Json tuned_settings(const Recipe& recipe) {
  Json json{{"hidden", recipe.hidden}, {"lambda", recipe.lambda}, {"lr", recipe.lr}};
  for (const Recipe::Own& each : recipe.own) json[each.name] = each.value;
  return json;
}

}  // namespace

std::string as_json(const Outcome& outcome) {
  const Schema& schema = outcome.dataset.schema;
  const std::size_t rows = outcome.dataset.x.shape()[0], classes = schema.classes.size();
  Json json{{"model", outcome.file.name},
            {"rows", rows},
            {"features", schema.features.size()},
            {"task", to_string(schema.task)}};
  add_scores(json, outcome.scores, classes);
  if (outcome.baseline) {
    add_scores(json["baseline"], *outcome.baseline, classes);
    json["beats_baseline"] = outcome.beats_baseline();
  }
  if (schema.task == Task::classify) json["classes"] = schema.classes;
  if (outcome.file.verdict) json["verdict"] = outcome.file.verdict(outcome.scores);

  if (const Model* model = outcome.trained) {
    const History& history = model->history();
    add_effort(json, history.steps, history.seconds, history.loss());
    if (outcome.dataset.test_rows > 0) json["test_rows"] = outcome.dataset.test_rows;
    json["epochs"] = history.epochs();
    if (history.best_epoch > 0) json["best_epoch"] = history.best_epoch;
    if (lists_outputs(*model, rows))
      json["outputs"] = model->outputs(outcome.dataset.x).to_vector();
  }
  if (const CvResult* cv = outcome.cv) {
    add_effort(json, cv->steps(), cv->seconds(), cv->loss());
    json["spread"] = cv->spread().deviation;
    for (const CvResult::Fold& fold : cv->folds) {
      Json& each = json["folds"].emplace_back(Json{{"rows", fold.rows}});
      add_scores(each, fold.scores, classes);
      add_effort(each, fold.history.steps, fold.history.seconds, fold.history.loss());
    }
  }
  if (const TuneResult* tuned = outcome.tuned) {
    json["test_rows"] = outcome.actual.shape()[0];
    json["best"] = tuned_settings(outcome.recipe);
    for (const TuneResult::Trial& trial : tuned->trials) {
      Json& each = json["trials"].emplace_back(tuned_settings(trial.recipe));
      each["diverged"] = !trial.result;
      if (trial.result) add_scores(each, trial.result->mean, classes);
    }
  }
  return dump(json);
}

}  // namespace tapegrad::command
