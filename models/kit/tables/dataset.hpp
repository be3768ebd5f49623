// Tables as arrays to learn from.
#pragma once

#include <filesystem>
#include <optional>

#include <tapegrad/core/tensor/tensor.hpp>
#include <tapegrad/models/kit/tables/schema.hpp>
#include <tapegrad/models/kit/tables/table.hpp>
#include <tapegrad/optim/examples.hpp>

namespace tapegrad {

inline constexpr std::size_t max_one_hot_cells = 250'000'000;  // rows times categories: 2 GB

// As typed on the command line: names or numbers from 1, with commas between them.
struct TableOptions {
  std::string target{}, ignore{};
  std::optional<Task> task{};  // with `unsupervised`, every column is a feature
  std::string weights{};       // a column that weighs the rows
  std::size_t window = 0;      // to forecast the targets from their values in so many earlier rows
  std::string keep{};          // columns to use, though they look like identifiers
  std::string categorical{};   // columns of labels, though they look like numbers or dates
  Dialect dialect{};
};

struct Dataset {
  Schema schema;
  // f64 [rows, inputs], unscaled and one-hot coded. A date is its seconds since 1970. A missing
  // value is NaN, and so is every column of a missing or unseen category.
  Tensor x;
  // f64: [rows] of class indices, or [rows, targets] for regression. Without a target, [rows, 0].
  Tensor y;
  std::vector<std::string> notes{};     // to tell the user
  std::vector<std::string> left_out{};  // as `describe` lists them
  std::optional<Tensor> weights{};
  std::size_t test_rows = 0;  // the last so many are for scoring a trained model, not for training
  std::string source{};       // the name of its file

  Examples examples() const { return {x, y, weights}; }
  Examples training() const;
  Rows scored_rows() const;  // the test rows, or else all
};

// For training: works out the schema. Rows without a target are left out.
Dataset make_dataset(const Table& table, const TableOptions& options = {});
Dataset read_dataset(const std::filesystem::path& path, const TableOptions& options = {});

// For a trained model. With targets ignored every row is kept, in order, and y has shape [0].
enum class Targets { ignored, required };
Dataset make_dataset(const Table& table, const Schema& schema, Targets targets);
Dataset read_dataset(const std::filesystem::path& path, const Schema& schema, Targets targets,
                     Dialect dialect = {});

// Refuses weights that are negative, not finite, or all zero.
Tensor checked_weights(const Tensor& weights, std::size_t rows);

// One line: rows, features, target, task, and anything left out.
std::string describe(const Dataset& dataset);
// How a column is read: "a number in %", "3 categories".
std::string describe(const Feature& feature);

}  // namespace tapegrad
