#pragma once

#include <cmath>

#include <tapegrad/core/tensor/tensor.hpp>
#include <tapegrad/models/kit/tables/task.hpp>

namespace tapegrad {

struct Scores {
  Task task = Task::classify;
  double accuracy = 0;
  // Means over the targets. R2 is NaN for a target that does not vary.
  double r2 = 0, rmse = 0;
  std::vector<double> r2_by_target{}, rmse_by_target{};
  double loss = 0;  // without a target: the model's own objective
  // Recall is NaN for a class that did not occur, and balanced accuracy is the mean of the others.
  std::vector<double> recall{}, rows_by_class{};
  double balanced_accuracy = 0;
  // For two classes: the chance that a row of the second is ranked above a row of the first.
  double auc = NAN;

  double headline() const {
    return task == Task::classify ? accuracy : task == Task::regress ? r2 : loss;
  }
};

// Predictions have the form of the targets: [rows] of class indices, or [rows, targets].
// AUC needs `leanings`, which rank the rows from the first class to the second.
Scores score(Task task, const Tensor& predicted, const Tensor& actual,
             const std::vector<double>& leanings = {});
// Of the rows of several folds: means over the folds, except that recall counts all rows alike.
Scores mean_of(const std::vector<Scores>& folds);

namespace detail {
void require_classes(const Tensor& indices, std::size_t count);
}

struct Confusion {
  Confusion(std::size_t class_count, const Tensor& predicted, const Tensor& actual);

  std::size_t count(std::size_t actual, std::size_t predicted) const {
    return counts[actual * classes + predicted];
  }
  double precision(std::size_t label) const;  // NaN if it was never predicted
  double recall(std::size_t label) const;     // NaN if it never occurred

  std::size_t classes;
  std::vector<std::uint32_t> counts;
};

// The mean and the sample standard deviation of the values that are not NaN.
struct Spread {
  double mean, deviation;
};
Spread spread_of(const std::vector<double>& values);

}  // namespace tapegrad
