#pragma once

#include <tapegrad/models/kit/model.hpp>
#include <tapegrad/models/kit/tune.hpp>

namespace tapegrad {

// What training, cross-validation, tuning or scoring found. It refers to what it was made from.
struct Outcome {
  const ModelFile& file;
  const Dataset& dataset;
  Recipe recipe;
  std::string scored_on;  // which rows, in words
  Scores scores;
  Tensor predicted, actual;  // for those rows

  const Model* trained = nullptr;
  const CvResult* cv = nullptr;
  const TuneResult* tuned = nullptr;
  // Of always giving `baseline_guess`: the commonest class, the mean, or a series' last value.
  std::optional<Scores> baseline{};
  std::string baseline_guess{};

  bool beats_baseline() const;
};

// `dataset` is the one that was trained, cross-validated or tuned on.
Outcome outcome_of(const Model& trained, const Dataset& dataset);
// A model on rows that it was not trained on.
Outcome outcome_of(const Model& model, const Dataset& dataset, const Rows& rows,
                   std::string scored_on);
Outcome outcome_of(const ModelFile& file, const Dataset& dataset, const Recipe& recipe,
                   const CvResult& cv);
Outcome outcome_of(const ModelFile& file, const Dataset& dataset, const TuneResult& tuned);

// Scores in words, the same on the terminal and in reports.
namespace wording {
inline std::string percent(double share) {
  return std::isnan(share) ? "-" : fmt::format("{:.1f}%", 100 * share);
}
// Four digits, and no exponent for a price or a count.
inline std::string rounded(double value) {
  return std::abs(value) >= 1e3 && std::abs(value) < 1e12 ? fmt::format("{:.0f}", value)
                                                          : fmt::format("{:.4g}", value);
}
inline std::string headline(Task task, double value) {
  if (std::isnan(value)) return "-";
  return task == Task::classify  ? percent(value)
         : task == Task::regress ? fmt::format("{:.3f}", std::abs(value) < 5e-4 ? 0 : value)
                                 : fmt::format("{:.4g}", value);
}
inline const char* measure(Task task) {
  return task == Task::classify ? "accuracy" : task == Task::regress ? "R2" : "loss";
}
// Those beside the headline, each after a comma.
std::string other_scores(const Scores& scores);
// A sentence that compares with the baseline, if there is one.
std::string baseline(const Outcome& outcome);
// The flags of the recipe's own settings, each after a space.
std::string own_flags(const Recipe& recipe);
}  // namespace wording

}  // namespace tapegrad
