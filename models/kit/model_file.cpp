#include <bit>

#include <tapegrad/core/files/data_dir.hpp>
#include <tapegrad/models/kit/model_file.hpp>

void tapegrad_link_model_files();  // written by the build

namespace tapegrad {
namespace {

std::multimap<std::string, ModelFile, std::less<>>& registry() {
  static std::multimap<std::string, ModelFile, std::less<>> models;
  tapegrad_link_model_files();
  return models;
}

// Null if the source is a file.
const ModelFile::BuiltInData* built_in(const ModelFile& file, const std::string& source) {
  if (source.empty() && file.data.empty())
    fail("the model {} has no data of its own; give it a table with --data", file.name);
  if (source.empty()) return file.data.data();
  const auto found = std::ranges::find(file.data, source, &ModelFile::BuiltInData::name);
  return found != file.data.end() && !std::filesystem::is_regular_file(source) ? &*found : nullptr;
}

template <class T>
T either(const T& given, const T& usual) {
  return given == T{} ? usual : given;
}

// The user's answers, which only a table's file has a use for; or else the model file's own.
Dialect dialect_for(const ModelFile& file, const std::string& source, Dialect given) {
  if (given != Dialect{} && (built_in(file, source) || !array_files(source).empty()))
    fail(
        "--encoding, --header, --no-header, --decimal and --dates are for a table given by --data");
  const Dialect& usual = file.columns.dialect;
  return {either(given.encoding, usual.encoding), either(given.header, usual.header),
          either(given.decimal, usual.decimal), either(given.dates, usual.dates)};
}

}  // namespace

RegisterModel::RegisterModel(ModelFile model, Site site) {
  if (model.name.empty()) model.name = std::filesystem::path(site.file_name()).stem();
  registry().emplace(model.name, model);
}

std::vector<const ModelFile*> model_files() {
  std::vector<const ModelFile*> all;
  for (const auto& entry : registry()) all.push_back(&entry.second);
  return all;
}

const ModelFile& model_file(std::string_view name) {
  if (registry().count(name) == 1) return registry().find(name)->second;
  if (registry().contains(name)) fail("two model files are named '{}'; rename one", name);
  std::string names;
  for (const auto& entry : registry()) names += (names.empty() ? "" : ", ") + entry.first;
  fail("there is no model file '{}' in this program; it has {}", name, names);
}

Recipe ModelFile::recipe_for(const Dataset& dataset, const Overrides& overrides) const {
  if ((columns.task == Task::unsupervised && dataset.schema.task != Task::unsupervised) ||
      (columns.window > 0 && dataset.schema.window == 0))
    fail("the model {} reads tables in a way of its own; use its `dataset` function", name);
  Recipe result = recipe;
  for (const auto& [setting, value] : overrides) result.set(setting, value);
  if (adapt) adapt(result, dataset);
  for (const auto& [setting, value] : overrides) result.set(setting, value);
  for (const char* setting : {"hidden", "activation", "dropout"}) {
    if (overrides.contains(setting) &&
        !Estimator(design, result, problem_of(dataset.schema)).uses(setting))
      fail("the model {} has no use for --{}; leave it out", name, setting);
  }
  return result;
}

Table ModelFile::table(const std::string& source, const Dialect& dialect) const {
  const BuiltInData* own = built_in(*this, source);
  if (own && !own->read) fail("the data set {} is not a table", own->name);
  return own ? own->read() : read_table(source, {}, dialect);
}

Dataset ModelFile::dataset(const std::string& source, const TableOptions& options) const {
  const bool has_target = columns.task != Task::unsupervised;
  const auto refuse = [&](bool is_given, const char* flags, const char* reason) {
    if (is_given) fail("{} cannot be used with {} here: {}", flags, name, reason);
  };
  refuse(!has_target && (!options.target.empty() || options.task), "--target and --task",
         "it has no target");
  refuse(columns.window == 0 && options.window > 0, "--window", "it does not forecast");
  refuse(columns.window > 0 && options.task == Task::classify, "--task classify",
         "it forecasts numbers");
  const TableOptions merged{either(options.target, columns.target),
                            either(options.ignore, columns.ignore),
                            either(options.task, columns.task),
                            either(options.weights, columns.weights),
                            either(options.window, columns.window),
                            either(options.keep, columns.keep),
                            either(options.categorical, columns.categorical),
                            dialect_for(*this, source, options.dialect)};
  const BuiltInData* own = built_in(*this, source);
  if (own ? !own->make : array_files(source).empty())
    return make_dataset(table(source, merged.dialect), merged);
  refuse(!(options.target + options.ignore + options.weights + options.keep + options.categorical)
              .empty(),
         "--target, --ignore, --keep, --categorical and --weights", "the data is not a table");
  refuse(own && options.task, "--task", "its own data has a task already");
  refuse(!own && merged.window > 0, "arrays", "it forecasts a column of a table");
  if (!own) return read_arrays(source, merged.task);
  Dataset made = own->make();
  made.source = own->name;
  return made;
}

Dataset ModelFile::dataset(const std::string& source, const Schema& schema, Targets targets,
                           const Dialect& dialect) const {
  const Dialect merged = dialect_for(*this, source, dialect);
  const BuiltInData* own = built_in(*this, source);
  if (own && own->make) {
    Dataset made = own->make();
    if (problem_of(made.schema).example() != problem_of(schema).example() ||
        made.schema.classes != schema.classes)
      fail("the data set {} has other inputs or classes than the model was trained on", own->name);
    return made;
  }
  if (!own && !array_files(source).empty()) return read_arrays(source, schema, targets);
  return own ? make_dataset(own->read(), schema, targets)
             : read_dataset(source, schema, targets, merged);
}

decltype(Design::network) mlp_network(const Init& init) {
  return [init](const Design::Blueprint& plan) {
    const Recipe& r = plan.recipe;
    return std::make_unique<Mlp>(
        plan.sizes(), activation_named(r.activation),
        MlpOptions{.dtype = r.dtype, .seed = r.seed, .init = init, .dropout = r.dropout});
  };
}

ModelFile::BuiltInData table_file(const std::string& name, const std::string& home) {
  return {name, [=] {
            const std::filesystem::path path = data_dir() / name;
            if (std::filesystem::exists(path)) return read_table(path);
            fail(
                "{} is not in {}. Put it there{}, name another folder in TAPEGRAD_DATA_DIR, or use "
                "--data",
                name, data_dir().string(), home.empty() ? "" : fmt::format(" (it is at {})", home));
          }};
}

ModelFile::BuiltInData truth_table(const std::string& name, const std::vector<int>& outputs) {
  const int inputs = std::countr_zero(outputs.size());
  std::string text;
  for (int i = 0; i < inputs; ++i) text += fmt::format("x{},", i + 1);
  text += name;
  for (std::size_t row = 0; row < outputs.size(); ++row) {
    text += '\n';
    for (int bit = inputs - 1; bit >= 0; --bit) text += fmt::format("{},", row >> bit & 1);
    text += std::to_string(outputs[row]);
  }
  return {name, [=] { return parse_table(text, name); }};
}

}  // namespace tapegrad
