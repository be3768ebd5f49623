#pragma once

#include <tapegrad/models/kit/estimator.hpp>
#include <tapegrad/models/kit/jobs.hpp>

namespace tapegrad {

struct CvOptions {
  std::size_t folds = 5, repeats = 1;
  JobRunner runner = run_on_threads;
};

struct CvResult {
  struct Fold {
    Scores scores;
    std::size_t rows = 0;  // held out
    History history{};     // without weights
    Rows held_out{};
  };
  std::vector<Fold> folds;  // repeat after repeat
  Scores mean;              // over the folds
  Tensor predictions;       // of each row while it was held out, in the first repeat; else NaN

  Spread spread() const;  // of the headline score
  std::size_t steps() const;
  double seconds() const;  // of training, summed over the folds
  double loss() const;
};

// Stratified, repeated k-fold cross-validation, with copies of a row in one fold. Each fold gets a
// fresh estimator, so scaling and the filling of missing values see its training rows only.
CvResult cross_validate(const Design& design, const Recipe& recipe, const Problem& problem,
                        const Examples& examples, const CvOptions& options = {});

// The same for several recipes at once, on the same folds. A recipe that diverges has no result.
std::vector<std::optional<CvResult>> cross_validate_each(const Design& design,
                                                         const std::vector<Recipe>& recipes,
                                                         const Problem& problem,
                                                         const Examples& examples,
                                                         const CvOptions& options = {});

}  // namespace tapegrad
