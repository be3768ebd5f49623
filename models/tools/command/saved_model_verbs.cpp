// predict and eval.
#include <charconv>

#include <tapegrad/models/kit/tables/csv_output.hpp>
#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/inputs.hpp>
#include <tapegrad/models/tools/command/json.hpp>
#include <tapegrad/models/tools/command/outcome.hpp>

namespace tapegrad::command {
namespace {

void print_csv(const Model& model, const Tensor& outputs, const Tensor& predicted) {
  const Schema& schema = model.schema();
  const bool classifies = schema.task == Task::classify;
  const std::size_t width = !classifies || model.gives_probabilities() ? model.output_count() : 0;
  const std::vector<std::string> names = model.output_names();
  const std::string stem = schema.targets.empty() ? "" : "prediction_";
  std::string text = schema.targets.empty() ? csv_cell(names[0]) : "prediction";
  for (std::size_t j = classifies ? 0 : 1; j < width; ++j) {
    text += "," + csv_cell(classifies ? "p_" + schema.classes[j] : stem + names[j]);
  }
  text += '\n';

  std::vector<std::string> labels(schema.classes.size());
  std::ranges::transform(schema.classes, labels.begin(), csv_cell);
  const bool as_float = classifies && model.recipe().dtype == f32;  // no more digits than it has
  for (std::size_t row = 0; row < outputs.shape()[0] && !std::ferror(stdout); ++row) {
    if (classifies) text += labels[static_cast<std::size_t>(predicted[row])];
    for (std::size_t j = 0; j < width; ++j) {
      if (classifies || j > 0) text += ',';
      const double value = outputs[row * width + j];
      std::array<char, 32> digits{};
      char *const first = digits.data(), *const last = first + digits.size();
      text.append(first, (as_float ? std::to_chars(first, last, static_cast<float>(value))
                                   : std::to_chars(first, last, value))
                             .ptr);
    }
    text += '\n';
    if (text.size() > 1 << 16) print(std::exchange(text, {}));
  }
  print(text);
}

void print_json(const Model& model, const Tensor& outputs, const Tensor& predicted) {
  const Schema& schema = model.schema();
  const bool classifies = schema.task == Task::classify;
  Json json{{"rows", outputs.shape()[0]}, {"predictions", Json::array()}};
  json[classifies ? "classes" : "targets"] = classifies ? schema.classes : model.output_names();
  for (std::uint32_t row = 0; row < outputs.shape()[0]; ++row) {
    const std::vector<double> values = outputs.take({&row, 1}).to_vector();
    if (model.gives_probabilities()) json["probabilities"].push_back(values);
    json["predictions"].push_back(
        classifies           ? Json(schema.classes[static_cast<std::size_t>(predicted[row])])
        : values.size() == 1 ? Json(values[0])
                             : Json(values));
  }
  print(dump(json));
}

}  // namespace

int predict(const Options& options) {
  const Model model = Model::load(options.subject);
  const Tensor outputs = model.outputs(load_dataset(model, options, Targets::ignored).x);
  (options.json ? print_json : print_csv)(model, outputs, model.decide(outputs));
  return 0;
}

int eval(const Options& options) {
  const Model model = Model::load(options.subject);
  const Dataset dataset = load_dataset(model, options, Targets::required);
  // A table is scored whole, and a model file's own data on its test rows.
  const bool is_whole = dataset.test_rows == 0 || dataset.schema.window > 0;
  const Rows rows = is_whole ? all_rows(dataset.x.shape()[0]) : dataset.scored_rows();
  const Outcome outcome = outcome_of(
      model, dataset, rows, fmt::format("{} {}rows", rows.size(), is_whole ? "" : "test "));
  print(options.json ? as_json(outcome) : as_text(outcome));
  return 0;
}

}  // namespace tapegrad::command
