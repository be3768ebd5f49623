#pragma once

#include <tapegrad/models/kit/cross_validation.hpp>

namespace tapegrad {

// Every combination is tried.
struct Grid {
  std::vector<std::vector<std::size_t>> hidden;
  std::vector<double> lambda, lr;
  std::map<std::string, std::vector<double>> own{};

  // Half, once and twice the hidden sizes; three lambdas; a third, once and three times the rate;
  // and the values that the recipe's own settings ask to have tried.
  static Grid around(const Recipe& recipe);
};

struct TuneResult {
  struct Trial {
    Recipe recipe;
    std::optional<CvResult> result;  // none if it diverged
  };
  std::vector<Trial> trials;
  std::size_t best = 0;

  // The best recipe on a fifth of the rows, which played no part in choosing or training it.
  Scores test_scores{};
  Tensor test_predictions{}, test_targets{};
  History history{};
  Rows test_rows{};
};

TuneResult tune(const Design& design, const Recipe& recipe, const Problem& problem,
                const Examples& examples, const Grid& grid, const CvOptions& options = {});

}  // namespace tapegrad
