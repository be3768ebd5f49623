#pragma once

#include <tapegrad/models/tools/report/outcome.hpp>

namespace tapegrad::command {

// Whether the data is a truth table or the like, whose outputs are worth listing one by one.
inline bool lists_outputs(const Model& model, std::size_t rows) {
  return model.output_count() == 1 && rows <= 8 && model.schema().shape.empty();
}

std::string as_text(const Outcome& outcome);
std::string as_json(const Outcome& outcome);

}  // namespace tapegrad::command
