#include <algorithm>
#include <functional>
#include <map>

#include <tapegrad/models/kit/scaler.hpp>
#include <tapegrad/models/kit/scores.hpp>
#include <tapegrad/models/kit/tables/schema.hpp>

namespace tapegrad {
namespace {

// The share of pairs from both classes that are in the right order, with a tie as half.
double area_under_curve(const std::vector<double>& leanings, const std::vector<double>& truth) {
  std::map<double, std::array<double, 2>> rows_at;
  for (std::size_t i = 0; i < leanings.size(); ++i) ++rows_at[leanings[i]][truth.at(i) != 0];
  double firsts = 0, seconds = 0, ordered = 0;
  for (const auto& [leaning, rows] : rows_at) {
    ordered += rows[1] * (firsts + rows[0] / 2);
    firsts += rows[0], seconds += rows[1];
  }
  return ordered / (firsts * seconds);
}

// Turns each class's number of hits into its share.
void finish_recall(Scores& scores) {
  for (std::size_t i = 0; i < scores.recall.size(); ++i)
    scores.recall[i] /= scores.rows_by_class[i];
  scores.balanced_accuracy = spread_of(scores.recall).mean;
}

void add_hits(Scores& scores, std::size_t label, double hits, double rows) {
  if (label >= scores.recall.size())
    scores.recall.resize(label + 1), scores.rows_by_class.resize(label + 1);
  if (rows > 0) scores.recall[label] += hits, scores.rows_by_class[label] += rows;
}

}  // namespace

Scores score(Task task, const Tensor& predicted, const Tensor& actual,
             const std::vector<double>& leanings) {
  if (predicted.shape() != actual.shape() || actual.size() == 0) {
    fail("score: predictions of shape {} against targets of {}", predicted.shape(), actual.shape());
  }
  const std::vector<double> guess = predicted.to_vector(), truth = actual.to_vector();
  Scores scores{task};
  if (task == Task::classify) {
    for (std::size_t i = 0; i < truth.size(); ++i) scores.accuracy += guess[i] == truth[i];
    scores.accuracy /= static_cast<double>(truth.size());
    // Labels that are not class indices, such as -1, have an accuracy but no recall.
    const auto is_index = [](double label) { return label >= 0 && label < max_categories; };
    if (!std::ranges::all_of(truth, is_index)) return scores;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      const auto label = static_cast<std::size_t>(truth[i]);
      add_hits(scores, label, guess[i] == truth[i], 1);
    }
    finish_recall(scores);
    scores.auc = area_under_curve(leanings, truth);
    return scores;
  }
  const std::size_t rows = actual.shape()[0], targets = truth.size() / rows;
  const Scaler own = Scaler::fit(actual.reshape({rows, targets}), Scaling::standard);
  for (std::size_t j = 0; j < targets; ++j) {
    const bool varies = std::isfinite(own.spread[j]);
    const double unit = varies ? own.spread[j] : 1;
    double squares = 0;
    for (std::size_t i = j; i < truth.size(); i += targets)
      squares += std::pow((guess[i] - truth[i]) / unit, 2);
    const double unexplained = squares / static_cast<double>(rows);
    scores.r2_by_target.push_back(varies ? 1 - unexplained : NAN);
    scores.rmse_by_target.push_back(unit * std::sqrt(unexplained));
  }
  scores.r2 = spread_of(scores.r2_by_target).mean;
  scores.rmse = spread_of(scores.rmse_by_target).mean;
  return scores;
}

Scores mean_of(const std::vector<Scores>& folds) {
  const auto mean = [&](auto field) {
    std::vector<double> values(folds.size());
    std::ranges::transform(folds, values.begin(), field);
    return spread_of(values).mean;
  };
  Scores all{.task = folds.at(0).task,
             .accuracy = mean(&Scores::accuracy),
             .r2 = mean(&Scores::r2),
             .rmse = mean(&Scores::rmse),
             .loss = mean(&Scores::loss),
             .auc = mean(&Scores::auc)};
  for (std::size_t j = 0; j < folds[0].r2_by_target.size(); ++j) {
    all.r2_by_target.push_back(mean([&](const Scores& s) { return s.r2_by_target[j]; }));
    all.rmse_by_target.push_back(mean([&](const Scores& s) { return s.rmse_by_target[j]; }));
  }
  for (const Scores& fold : folds) {
    for (std::size_t i = 0; i < fold.recall.size(); ++i)
      add_hits(all, i, std::round(fold.recall[i] * fold.rows_by_class[i]), fold.rows_by_class[i]);
  }
  if (all.task == Task::classify) finish_recall(all);
  return all;
}

void detail::require_classes(const Tensor& indices, std::size_t count) {
  for (const double index : indices.to_vector()) {
    if (index >= 0 && index < static_cast<double>(count) && index == std::floor(index)) continue;
    fail("there is no class {}; number the {} classes from 0", index, count);
  }
}

Confusion::Confusion(std::size_t class_count, const Tensor& predicted, const Tensor& actual)
    : classes(class_count), counts(classes * classes) {
  detail::require_classes(predicted, classes);
  detail::require_classes(actual, classes);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ++counts.at(static_cast<std::size_t>(actual[i]) * classes +
                static_cast<std::size_t>(predicted[i]));
  }
}

double Confusion::precision(std::size_t label) const {
  double total = 0;
  for (std::size_t i = 0; i < classes; ++i) total += static_cast<double>(count(i, label));
  return static_cast<double>(count(label, label)) / total;
}

double Confusion::recall(std::size_t label) const {
  double total = 0;
  for (std::size_t i = 0; i < classes; ++i) total += static_cast<double>(count(label, i));
  return static_cast<double>(count(label, label)) / total;
}

Spread spread_of(const std::vector<double>& values) {
  double count = 0, total = 0, squares = 0;
  for (const double value : values) {
    if (!std::isnan(value)) ++count, total += value;
  }
  for (const double value : values) {
    if (!std::isnan(value)) squares += std::pow(value - total / count, 2);
  }
  return {total / count, count > 1 ? std::sqrt(squares / (count - 1)) : 0};
}

}  // namespace tapegrad
