#pragma once

#include <tapegrad/models/kit/arrays.hpp>
#include <tapegrad/models/kit/estimator.hpp>
#include <tapegrad/ops/layers/mlp.hpp>

namespace tapegrad {

// Settings by name, as text: {{"lr", "0.01"}, {"hidden", "64,64"}}.
using Overrides = std::map<std::string, std::string>;

// What a file in models/ declares; see docs/model-files.md.
struct ModelFile {
  struct BuiltInData {
    std::string name;
    std::function<Table()> read{};
    std::function<Dataset()> make{};  // for data that is not a table
  };
  // One row, scaled and coded, and the parameters in order, as plain numbers.
  struct HandCase {
    const Recipe& recipe;
    std::vector<std::vector<double>> parameters;
    std::vector<double> x, target;
  };

  std::string name{};  // by default, the name of the file
  std::string summary{};
  Design design{};
  Recipe recipe{};
  // Fits the defaults to the data, or to the user's settings. Those still win.
  std::function<void(Recipe&, const Dataset&)> adapt{};
  std::vector<BuiltInData> data{};  // the first is the default
  // The gradient for each parameter by hand formulas; or none, where they do not apply.
  std::function<std::vector<std::vector<double>>(const HandCase&)> by_hand{};
  // A sentence about a finished run.
  std::function<std::string(const Scores&)> verdict{};
  // How it reads a table: {.task = Task::unsupervised} for no target, {.window = 24} to forecast.
  TableOptions columns{};

  // It refuses a setting that the model does not use.
  Recipe recipe_for(const Dataset& dataset, const Overrides& overrides = {}) const;
  // The built-in data set of that name, the default one if it is empty, or else a file.
  Table table(const std::string& source = "", const Dialect& dialect = {}) const;
  // The same as a data set, which may also come from arrays; and that for a trained model.
  Dataset dataset(const std::string& source = "", const TableOptions& options = {}) const;
  Dataset dataset(const std::string& source, const Schema& schema, Targets targets,
                  const Dialect& dialect = {}) const;
};

// At namespace scope, gives a model every verb of the command.
struct RegisterModel {
  explicit RegisterModel(ModelFile model, Site site = Site::current());
};

const ModelFile& model_file(std::string_view name);
std::vector<const ModelFile*> model_files();

inline Problem problem_of(const Schema& schema) {
  return {schema.task,  schema.inputs(),   schema.outputs(),
          schema.shape, schema.window > 0, derived_inputs(schema)};
}

// For Design::network: an Mlp with the recipe's layers, activation, dropout, precision and seed.
decltype(Design::network) mlp_network(const Init& init = {});

// A table in data_dir(). If it is absent, the error says where it was expected and where it is
// from.
ModelFile::BuiltInData table_file(const std::string& name, const std::string& home = "");
// A logic gate, given its outputs for the inputs in counting order.
ModelFile::BuiltInData truth_table(const std::string& name, const std::vector<int>& outputs);

}  // namespace tapegrad
