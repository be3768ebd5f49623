#include <set>

#include <nlohmann/json.hpp>

#include <tapegrad/core/tensor/shape.hpp>
#include <tapegrad/models/kit/tables/schema.hpp>
#include <tapegrad/models/kit/tables/splitter.hpp>

namespace tapegrad {
namespace {

using nlohmann::json;

void require(bool holds, const char* problem) {
  if (!holds) fail("the saved description of the table is damaged: {}", problem);
}

std::size_t read_position(const json& value) {
  require(value.is_number_unsigned() && value <= max_columns, "a position is out of range");
  return value;
}

std::vector<std::string> read_labels(const json& value) {
  std::vector<std::string> labels = value;
  require(labels.size() <= max_categories, "it has too many categories");
  require(std::set(labels.begin(), labels.end()).size() == labels.size(), "a label is repeated");
  return labels;
}

void validate(const Schema& schema) {
  require(!schema.features.empty() && schema.targets.empty() == (schema.task == Task::unsupervised),
          "it needs features, and a target that suits its task");
  require(schema.inputs() <= Shape::max_size && schema.shape.size() < Shape::max_rank &&
              (schema.shape.empty() || Shape(schema.shape).size() == schema.inputs()),
          "its shape does not suit its features");
  require(schema.window == 0 || (schema.task == Task::regress &&
                                 schema.inputs() == schema.window * schema.targets.size()),
          "its window does not suit its targets");
  require(schema.task != Task::classify ? schema.classes.empty()
                                        : schema.targets.size() == 1 && !schema.classes.empty(),
          "its classes do not suit its task");
  if (schema.columns == 0) return;
  const std::size_t targets = schema.window > 0 ? 0 : schema.targets.size();
  require(schema.target_positions.size() == targets, "a target has no position");
  std::set positions(schema.target_positions.begin(), schema.target_positions.end());
  for (const Feature& feature : schema.features) positions.insert(feature.position);
  require(
      positions.size() == schema.features.size() + targets && *positions.rbegin() < schema.columns,
      "a position is repeated or out of range");
}

}  // namespace

std::size_t Schema::inputs() const {
  std::size_t width = 0;
  for (const Feature& feature : features) width += feature.inputs();
  return width * std::max<std::size_t>(window, 1);
}

std::string to_json(const Schema& schema) {
  json features = json::array();
  for (const auto& [name, position, categories] : schema.features) {
    features.push_back({{"name", name}, {"position", position}, {"categories", categories}});
  }
  const json object{{"task", to_string(schema.task)},
                    {"features", features},
                    {"targets", schema.targets},
                    {"classes", schema.classes},
                    {"has_header", schema.has_header},
                    {"columns", schema.columns},
                    {"target_positions", schema.target_positions},
                    {"shape", schema.shape},
                    {"window", schema.window},
                    {"weights", schema.weights}};
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

Schema schema_from_json(std::string_view text) try {
  const json object = json::parse(text);
  const std::string task = object.at("task");
  Schema schema{.task = task == "classify"  ? Task::classify
                        : task == "regress" ? Task::regress
                                            : Task::unsupervised};
  require(task == to_string(schema.task), "its task is unknown");
  for (const json& feature : object.at("features")) {
    Feature& added = schema.features.emplace_back();
    feature.at("name").get_to(added.name);
    added.position = read_position(feature.at("position"));
    added.categories = read_labels(feature.at("categories"));
  }
  object.at("targets").get_to(schema.targets);
  schema.classes = read_labels(object.at("classes"));
  schema.has_header = object.at("has_header");
  schema.columns = read_position(object.at("columns"));
  for (const json& position : object.at("target_positions")) {
    schema.target_positions.push_back(read_position(position));
  }
  for (const json& size : object.value("shape", json::array()))
    schema.shape.push_back(read_position(size));
  schema.window = read_position(object.value("window", json(0U)));
  schema.weights = object.value("weights", "");
  validate(schema);
  return schema;
} catch (const json::exception& error) {
  fail("the saved description of the table is damaged: {:.200}", error.what());
}

}  // namespace tapegrad
