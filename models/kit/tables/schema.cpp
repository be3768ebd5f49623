#include <algorithm>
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

// Every field that is saved, for both directions. Those that version 1 lacks are optional.
template <class F, class Visit>
void feature_fields(F& f, Visit visit) {
  visit("name", f.name), visit("position", f.position), visit("categories", f.categories);
  visit("unit", f.unit, true), visit("has_gaps", f.has_gaps, true);
  visit("date_format", f.date_format, true), visit("periods", f.periods, true);
}
template <class S, class Visit>
void schema_fields(S& s, Visit visit) {
  visit("targets", s.targets), visit("classes", s.classes), visit("has_header", s.has_header);
  visit("columns", s.columns), visit("target_positions", s.target_positions);
  visit("shape", s.shape, true), visit("window", s.window, true), visit("weights", s.weights, true);
  visit("has_decimal_commas", s.has_decimal_commas, true), visit("normalises", s.normalises, true);
}
auto writer_of(json& object) {
  return [&object]<class T>(const char* key, const T& field, bool is_optional = false) {
    if (!is_optional || field != T{}) object[key] = field;
  };
}
auto reader_of(const json& object) {
  return [&object]<class T>(const char* key, T& field, bool is_optional = false) {
    field = {};
    if (is_optional && !object.contains(key)) return;
    if constexpr (std::is_same_v<T, std::size_t> || std::is_same_v<T, std::vector<std::size_t>>) {
      for (const json& size : object.at(key))  // a lone number counts as a list of one
        require(size.is_number_unsigned() && size <= max_columns, "a position is out of range");
    }
    object.at(key).get_to(field);
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      require(field.size() <= max_columns, "it has too many labels");
      require(std::set(field.begin(), field.end()).size() == field.size(), "a label is repeated");
    }
  };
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
  for (const Feature& feature : schema.features) {
    require(feature.periods.size() <= 100 &&
                std::ranges::all_of(feature.periods, [](double p) { return p >= 1; }),
            "a period is out of range");
  }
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
  json object{{"task", to_string(schema.task)}, {"features", json::array()}};
  for (const Feature& feature : schema.features)
    feature_fields(feature, writer_of(object["features"].emplace_back()));
  schema_fields(schema, writer_of(object));
  return object.dump(-1, ' ', false, json::error_handler_t::replace);
}

Schema schema_from_json(std::string_view text) try {
  const json object = json::parse(text);
  const std::string task = object.at("task");
  Schema schema{.task = task == "classify"  ? Task::classify
                        : task == "regress" ? Task::regress
                                            : Task::unsupervised};
  require(task == to_string(schema.task), "its task is unknown");
  for (const json& feature : object.at("features"))
    feature_fields(schema.features.emplace_back(), reader_of(feature));
  schema_fields(schema, reader_of(object));
  validate(schema);
  return schema;
} catch (const json::exception& error) {
  fail("the saved description of the table is damaged: {:.200}", error.what());
}

}  // namespace tapegrad
