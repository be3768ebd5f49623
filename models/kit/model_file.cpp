#include <bit>

#include <tapegrad/core/files/data_dir.hpp>
#include <tapegrad/models/kit/model_file.hpp>

void tapegrad_link_model_files();  // written by the build

namespace tapegrad {
namespace {

std::multimap<std::string, ModelFile>& registry() {
  static std::multimap<std::string, ModelFile> models;
  tapegrad_link_model_files();
  return models;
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

const ModelFile& model_file(const std::string& name) {
  if (registry().count(name) == 1) return registry().find(name)->second;
  if (registry().contains(name)) fail("two model files are named '{}'; rename one", name);
  std::string names;
  for (const auto& entry : registry()) names += (names.empty() ? "" : ", ") + entry.first;
  fail("there is no model file '{}' in this program; it has {}", name, names);
}

Recipe ModelFile::recipe_for(const Dataset& dataset, const Overrides& overrides) const {
  Recipe result = recipe;
  for (const auto& [setting, value] : overrides) result.set(setting, value);
  if (adapt) adapt(result, dataset);
  for (const auto& [setting, value] : overrides) result.set(setting, value);
  return result;
}

Table ModelFile::table(const std::string& source) const {
  if (source.empty() && data.empty())
    fail("the model {} has no data of its own; give it a table with --data", name);
  if (source.empty()) return data[0].read();
  const auto built_in = std::ranges::find(data, source, &BuiltInData::name);
  return built_in != data.end() && !std::filesystem::is_regular_file(source) ? built_in->read()
                                                                             : read_table(source);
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
