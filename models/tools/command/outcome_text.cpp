#include <fmt/ranges.h>

#include <tapegrad/models/tools/command/outcome.hpp>

namespace tapegrad::command {
namespace {

using namespace wording;

std::string effort(std::size_t steps, double seconds, double loss) {
  return fmt::format("{} steps in {:.3g} s ({:.3g} us a step), final loss {:.4g}\n", steps, seconds,
                     1e6 * seconds / static_cast<double>(steps), loss);
}

std::string class_table(const Outcome& outcome) {
  constexpr std::size_t most_in_matrix = 12;
  const std::vector<std::string>& names = outcome.dataset.schema.classes;
  const Confusion confusion(names.size(), outcome.predicted, outcome.actual);
  const std::size_t columns = names.size() <= most_in_matrix ? names.size() : 0;
  const std::string corner = columns > 0 ? "actual \\ predicted" : "class";
  std::size_t first = corner.size();
  for (const std::string& name : names) first = std::max(first, name.size());
  const auto width = [&](std::size_t j) {
    return std::max(names[j].size(), fmt::to_string(outcome.actual.size()).size());
  };

  std::string text = fmt::format("\n{:<{}}", corner, first);
  for (std::size_t j = 0; j < columns; ++j) text += fmt::format("  {:>{}}", names[j], width(j));
  text += "  precision  recall\n";
  for (std::size_t i = 0; i < names.size(); ++i) {
    text += fmt::format("{:<{}}", names[i], first);
    for (std::size_t j = 0; j < columns; ++j)
      text += fmt::format("  {:>{}}", confusion.count(i, j), width(j));
    text += fmt::format("  {:>9}  {:>6}\n", percent(confusion.precision(i)),
                        percent(confusion.recall(i)));
  }
  return text;
}

std::string training(const Outcome& outcome) {
  const History& history = outcome.trained->history();
  std::string text = fmt::format("{} epochs, {}", history.epochs(),
                                 effort(history.steps, history.seconds, history.loss()));
  if (history.best_epoch > 0) {
    text +=
        fmt::format("Kept the weights of epoch {}, where the validation loss was lowest: {:.4g}\n",
                    history.best_epoch, history.validation_losses[history.best_epoch - 1]);
  }
  const Tensor& x = outcome.dataset.x;
  if (!lists_outputs(*outcome.trained, x.shape()[0])) return text;
  const Tensor outputs = outcome.trained->outputs(x);
  for (std::uint32_t row = 0; row < x.shape()[0]; ++row) {
    text += fmt::format("  {} -> {:7.4f}\n", fmt::join(x.take({&row, 1}).to_vector(), " "),
                        outputs[row]);
  }
  return text;
}

std::string folds(const CvResult& cv) {
  constexpr std::size_t each_line = 10;
  std::string text = effort(cv.steps(), cv.seconds(), cv.loss()) + "Folds:";
  for (std::size_t i = 0; i < cv.folds.size(); ++i) {
    text += fmt::format("{} {:>6}", i > 0 && i % each_line == 0 ? "\n      " : "",
                        headline(cv.mean.task, cv.folds[i].scores.headline()));
  }
  return text + "\n";
}

std::string trials(const TuneResult& tuned, Task task) {
  std::string text =
      fmt::format("{:>12} {:>9} {:>9} {:>9}\n", "hidden", "lambda", "rate", measure(task));
  const auto hidden = [](const Recipe& recipe) { return recipe.settings()[0].value; };
  for (std::size_t i = 0; i < tuned.trials.size(); ++i) {
    const auto& [recipe, result] = tuned.trials[i];
    text += fmt::format("{:>12} {:>9} {:>9.3g} {:>9}{}{}\n", hidden(recipe), recipe.lambda,
                        recipe.lr, result ? headline(task, result->mean.headline()) : "diverged",
                        own_flags(recipe), i == tuned.best ? "  <- best" : "");
  }
  const Recipe& best = tuned.trials[tuned.best].recipe;
  return text + fmt::format("Best: --hidden {} --lambda {} --lr {}{}\n", hidden(best), best.lambda,
                            best.lr, own_flags(best));
}

}  // namespace

std::string as_text(const Outcome& outcome) {
  const Scores& scores = outcome.scores;
  std::string text;
  if (outcome.trained) text = training(outcome);
  if (outcome.cv) text = folds(*outcome.cv);
  if (outcome.tuned) text = trials(*outcome.tuned, scores.task);

  text += fmt::format("On {}: {} {}", outcome.scored_on, measure(scores.task),
                      headline(scores.task, scores.headline()));
  if (outcome.cv)
    text +=
        fmt::format(" +- {} across folds", headline(scores.task, outcome.cv->spread().deviation));
  const std::vector<std::string>& targets = outcome.dataset.schema.targets;
  if (targets.size() == 1) text += other_scores(scores);
  if (targets.size() > 1) {
    for (std::size_t j = 0; j < targets.size(); ++j) {
      text += fmt::format("\n  {}: R2 {:.3f}, RMSE {}", targets[j], scores.r2_by_target[j],
                          rounded(scores.rmse_by_target[j]));
    }
  }
  text += "\n";
  if (outcome.baseline) text += baseline(outcome) + "\n";
  if (scores.task == Task::classify) text += class_table(outcome);
  return outcome.file.verdict ? text + outcome.file.verdict(scores) + "\n" : text;
}

}  // namespace tapegrad::command
