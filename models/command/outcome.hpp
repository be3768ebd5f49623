#pragma once

#include <tapegrad/models/catalogue/model.hpp>
#include <tapegrad/optim/tune.hpp>

namespace tapegrad::command {

// What train, cv, tune or eval found.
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
};

// Whether the data is a truth table or the like, whose outputs are worth listing one by one.
inline bool lists_outputs(const Model& model, std::size_t rows) {
  return model.output_count() == 1 && rows <= 8;
}

std::string as_text(const Outcome& outcome);
std::string as_json(const Outcome& outcome);

}  // namespace tapegrad::command
