#include <cmath>

#include <tapegrad/models/kit/scaler.hpp>
#include <tapegrad/models/kit/scores.hpp>

namespace tapegrad {

Scores score(Task task, const Tensor& predicted, const Tensor& actual) {
  if (predicted.shape() != actual.shape() || actual.size() == 0) {
    fail("score: predictions of shape {} against targets of {}", predicted.shape(), actual.shape());
  }
  const std::vector<double> guess = predicted.to_vector(), truth = actual.to_vector();
  Scores scores{task};
  if (task == Task::classify) {
    for (std::size_t i = 0; i < truth.size(); ++i) scores.accuracy += guess[i] == truth[i];
    scores.accuracy /= static_cast<double>(truth.size());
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
