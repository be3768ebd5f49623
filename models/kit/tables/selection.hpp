// Which columns of a table are the features, and which the targets.
#pragma once

#include <tapegrad/models/kit/tables/dataset.hpp>

namespace tapegrad::detail {

inline constexpr std::size_t most_guessed_classes = 20;

using Columns = std::vector<const Column*>;

struct Selection {
  Schema schema;
  Columns features{}, targets{};  // in the schema's order
  std::vector<std::string> notes{}, left_out{};
  const Column* weights = nullptr;
};

// From the user's options and from what the columns hold.
Selection choose_columns(const Table& table, const TableOptions& options);
// The columns that a model was trained on: by name if there are names, else by position.
Selection match_columns(const Table& table, const Schema& schema, Targets targets);
// Knows a header by the schema's names, and a row by its categories.
HeaderTest header_test_for(const Schema& schema);

}  // namespace tapegrad::detail
