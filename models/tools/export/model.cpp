// What surrounds an exported network: names, scalers and the decision. Users' text appears only in
// string literals, never in a comment or an identifier.
#include <tapegrad/models/tools/export/c_text.hpp>
#include <tapegrad/models/tools/export/export.hpp>

namespace tapegrad {
namespace {

// In the templates below, {0} is the name and {1} the name in capitals.
constexpr auto introduction = R"(/*   double x[{1}_INPUTS] = {{...}}, y[{1}_OUTPUTS];
     int result = {0}_predict(x, y);

   x is one row, unscaled, in the order listed in {0}_input_name. A column of text takes one
   input for each of its categories, named "column=category": 1 for the row's, 0 for the others.
   A missing number is NAN, and so is every input of a missing or unknown category. A date
   is its seconds since 1970, on the clock in which the table was written.

   {4}
   The result is -1 if an output is not finite. */
#define {1}_INPUTS {2}
#define {1}_OUTPUTS {3}
)";

constexpr auto predict = R"(
static inline int {0}_predict(const double *x, double *y) {{
  {2} scaled[{4}], raw[{1}_OUTPUTS];
  int result = 0;
  for (int i = 0; i < {4}; ++i) {{
    const double given = {5};
    const double known = isnan(given) ? {0}_x_mean[i] : given;
    scaled[i] = ({2})((known - {0}_x_offset[i]) / {0}_x_spread[i]);
  }}
  if ({0}_network(scaled, raw) != 0) return -1;
  for (int i = 0; i < {1}_OUTPUTS; ++i) {{
    y[i] = (double)raw[i];
    {3}
  }}
  for (int i = 0; i < {1}_OUTPUTS; ++i) {{
    if (!isfinite(y[i])) return -1;
  }}
  return result;
}}
)";

constexpr auto derive = R"(
/* Beside x, the network gets waves for the cycles of a date, and 1 where a value is missing. */
static inline double {0}_derived(const double *x, int i) {{
  const double value = x[(int){0}_x_source[i]];
  if ({0}_x_period[i] > 0) return sin(6.283185307179586 * (value / {0}_x_period[i] + {0}_x_phase[i]));
  return isnan(value) ? 1 : 0;
}}
)";

std::string name_lookup(const std::string& function, const std::vector<std::string>& names) {
  std::string list;
  for (std::size_t i = 0; i < names.size(); ++i)
    list += fmt::format("    /* {} */ {},\n", i, c::literal(names[i]));
  return fmt::format(
      "\nstatic inline const char *{}(int i) {{\n  static const char *const names[] = {{\n{}  }};\n"
      "  return i >= 0 && i < {} ? names[i] : \"\";\n}}\n",
      function, list, names.size());
}

std::vector<std::string> input_names(const Schema& schema) {
  std::vector<std::string> names;
  for (std::size_t back = schema.window; back > 0; --back) {
    for (const std::string& target : schema.targets)
      names.push_back(fmt::format("{}[t-{}]", target, back));
  }
  if (schema.window > 0) return names;
  for (const Feature& feature : schema.features) {
    if (feature.categories.empty())
      names.push_back(feature.name + (feature.date_format.empty() ? "" : " (seconds since 1970)"));
    for (const std::string& each : feature.categories) names.push_back(feature.name + '=' + each);
  }
  return names;
}

// What the outputs mean, and the statement that finishes output i.
std::pair<std::string, std::string> outputs_of(const std::string& name, const Model& model) {
  if (model.schema().task == Task::regress) {
    return {fmt::format("y gets the targets listed in {}_target_name, in their own units, and the "
                        "result is 0.",
                        name),
            fmt::format("y[i] = {0}_y_offset[i] + (isinf({0}_y_spread[i]) ? 0 : y[i] * "
                        "{0}_y_spread[i]);",
                        name)};
  }
  if (model.schema().task == Task::unsupervised)
    return {fmt::format("y gets what is listed in {}_target_name, and the result is 0.", name), ""};
  const auto meaning = [&](const char* y) {
    return fmt::format("The result is the class, for {}_class_name. y gets {}.", name, y);
  };
  if (model.output_count() == 1)
    return {meaning("one score: above 0.5 means class 1"), "result = y[i] > 0.5;"};
  return {meaning(model.gives_probabilities() ? "each class's probability" : "each class's score"),
          "if (y[i] > y[result]) result = i;"};
}

}  // namespace

std::string export_c(const std::string& name, const Model& model) {
  const Schema& schema = model.schema();
  const Scaler &x = model.input_scaler(), &y = model.target_scaler();
  if (x.mean.empty()) fail("export: this model has not been trained yet");
  const Dtype dtype = model.recipe().dtype;
  const Shape row{1, model.problem().width()}, outputs{1, model.output_count()};
  const auto network = [&](std::span<const Var> scaled) {
    const Var result = model.forward(scaled[0]);
    if (result.shape() != outputs) fail("the network gave {}, not {}", result.shape(), outputs);
    return std::vector{result};
  };
  const auto array = [&](const char* suffix, const std::vector<double>& values) {
    return c::array(name + suffix, Tensor({values.size()}, values));
  };
  std::string capitals = name;
  if (std::ranges::none_of(name, [](char c) { return c >= 'A' && c <= 'Z'; })) {  // Net is not net
    for (char& c : capitals) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  const auto [meaning, finish] = outputs_of(name, model);

  std::string text =
      fmt::format(introduction, name, capitals, schema.inputs(), outputs.size(), meaning);
  if (schema.task == Task::classify)
    text += fmt::format("#define {}_CLASSES {}\n", capitals, schema.classes.size());
  text += name_lookup(name + "_input_name", input_names(schema));
  text += schema.task == Task::classify ? name_lookup(name + "_class_name", schema.classes)
                                        : name_lookup(name + "_target_name", model.output_names());
  text +=
      '\n' + array("_x_mean", x.mean) + array("_x_offset", x.offset) + array("_x_spread", x.spread);
  if (schema.task == Task::regress)
    text += array("_y_offset", y.offset) + array("_y_spread", y.spread);
  std::string given = "x[i]";
  if (!model.problem().derived.empty()) {
    std::vector<double> sources, periods, phases;
    for (const auto& [source, period, phase] : model.problem().derived)
      sources.push_back(static_cast<double>(source)), periods.push_back(period),
          phases.push_back(phase);
    text += array("_x_source", sources) + array("_x_period", periods) + array("_x_phase", phases) +
            fmt::format(derive, name);
    given = fmt::format("i < {1}_INPUTS ? x[i] : {0}_derived(x, i - {1}_INPUTS)", name, capitals);
  }
  text += c::definition(name + "_network", network, {&row, 1}, dtype);
  return c::header(name, text + fmt::format(predict, name, capitals, c::type_name(dtype), finish,
                                            row.size(), given));
}

}  // namespace tapegrad
