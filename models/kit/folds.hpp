#pragma once

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/models/kit/design.hpp>
#include <tapegrad/optim/examples.hpp>

namespace tapegrad {

struct Fold {
  Rows train, test;
};

// Fold number `index` of `count`. Rows are sorted by target and dealt out in turn, so that every
// fold has its share of each class, or of each range of the first target. The folds of one
// `random` state are disjoint and cover all rows.
Fold stratified_fold(const Tensor& y, Task task, std::size_t count, std::size_t index,
                     Random random);

// For each row, the earlier row that it is a copy of, or itself. Rows with the same inputs are
// copies unless chance explains them, as it does where a few categories are all there is.
Rows originals_of(const Tensor& x);

// A fold for any problem, in which copies go where their `originals` do. A series is cut in time
// instead, into one stretch more than there are folds, and each fold trains on all that comes
// before its own.
Fold fold_of(const Tensor& y, const Problem& problem, std::size_t count, std::size_t index,
             Random random, const Rows& originals = {});
// Holds out one part in `count`: of a series, the last.
Fold held_out(const Examples& examples, const Problem& problem, std::size_t count, Random random);

}  // namespace tapegrad
