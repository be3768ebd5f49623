#include <tapegrad/models/kit/model.hpp>

namespace tapegrad {
namespace {

std::string entry(const TensorFile& file, const std::string& key) {
  const auto found = file.metadata.find("tapegrad." + key);
  if (found == file.metadata.end()) fail("its metadata lacks tapegrad.{}", key);
  return found->second;
}

void require_readable_version(const TensorFile& file) {
  if (!file.metadata.contains("tapegrad.format")) {
    fail(
        "it holds tensors, but not a tapegrad model; read plain weights with "
        "Module::load_state_dict");
  }
  if (const std::string found = entry(file, "format");
      found != "1" && found != std::to_string(Model::format_version)) {
    fail("it has format version {}, and tapegrad {} reads up to version {}; use a newer tapegrad",
         found, version, Model::format_version);
  }
}

// A damaged recipe must not make us build a network far larger than the file.
void require_plausible_size(const TensorFile& file, const Design::Blueprint& blueprint) {
  std::size_t stored = 0;
  for (const auto& tensor : file.tensors) stored += tensor.second.size();
  const std::size_t needed = blueprint.weights();
  if (needed > 100 * stored + 100'000)
    fail("its recipe needs {} weights, and it holds {} numbers", needed, stored);
}

}  // namespace

std::vector<std::string> Model::output_names() const {
  if (schema_.task != Task::unsupervised) return schema_.targets;
  std::vector names(output_count(), file_->design.prediction_name);
  for (std::size_t i = 0; i < names.size() && names.size() > 1; ++i)
    names[i] += std::to_string(i + 1);
  return names;
}

TensorFile Model::to_file() const {
  TensorFile file{state_dict(),
                  {{"tapegrad.format", std::to_string(format_version)},
                   {"tapegrad.model", file_->name},
                   {"tapegrad.schema", to_json(schema_)}}};
  for (const Recipe::Setting& setting : recipe().settings())
    file.metadata["tapegrad.recipe." + setting.name] = setting.value;
  return file;
}

Model Model::from_file(const TensorFile& file, const Overrides& overrides) {
  require_readable_version(file);
  const ModelFile& declared = model_file(entry(file, "model"));
  // Version 1 has no class weights, and a model file may have gained settings since it was saved.
  Recipe saved{.own = declared.recipe.own};
  for (const Recipe::Setting& setting : saved.settings()) {
    const bool is_optional = std::ranges::contains(saved.own, setting.name, &Recipe::Own::name) ||
                             (setting.name == "class-weights" && entry(file, "format") == "1");
    if (!is_optional || file.metadata.contains("tapegrad.recipe." + setting.name))
      saved.set(setting.name, entry(file, "recipe." + setting.name));
  }
  Recipe recipe = saved;
  for (const auto& [name, value] : overrides) recipe.set(name, value);
  const auto fixed = [](const Recipe& r) {
    return std::tuple(r.hidden, r.activation, r.dropout > 0, r.optimizer, r.patience > 0, r.scaling,
                      r.dtype, r.seed, r.own);
  };
  if (fixed(recipe) != fixed(saved)) {
    fail(
        "a saved model keeps its hidden sizes, activation, optimiser, scaling, dtype, seed and own "
        "settings, and "
        "whether it uses dropout and early stopping; drop those flags, or train a new one");
  }
  Schema schema = schema_from_json(entry(file, "schema"));
  require_plausible_size(file, {problem_of(schema).width(), schema.outputs(), recipe});
  Model model(declared, recipe, std::move(schema));
  model.load_state_dict(file.tensors);
  return model;
}

Model Model::load(const std::filesystem::path& path, const Overrides& overrides) {
  const TensorFile file = load_safetensors(path);
  try {
    return from_file(file, overrides);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

Model train(const std::string& name, const Dataset& dataset, const Overrides& overrides) {
  const ModelFile& file = model_file(name);
  Model model(file, file.recipe_for(dataset, overrides), dataset.schema);
  model.fit(dataset.training());
  return model;
}

CvResult cross_validate(const std::string& name, const Dataset& dataset, const Overrides& overrides,
                        const CvOptions& options) {
  const ModelFile& file = model_file(name);
  return cross_validate(file.design, file.recipe_for(dataset, overrides),
                        problem_of(dataset.schema), dataset.examples(), options);
}

TuneResult tune(const std::string& name, const Dataset& dataset, const Overrides& overrides,
                const CvOptions& options) {
  const ModelFile& file = model_file(name);
  const Recipe recipe = file.recipe_for(dataset, overrides);
  Grid grid = Grid::around(recipe);
  if (overrides.contains("hidden") ||
      !Estimator(file.design, recipe, problem_of(dataset.schema)).uses("hidden"))
    grid.hidden = {recipe.hidden};
  std::erase_if(grid.own, [&](const auto& each) { return overrides.contains(each.first); });
  if (overrides.contains("lambda")) grid.lambda = {recipe.lambda};
  if (overrides.contains("lr")) grid.lr = {recipe.lr};
  return tune(file.design, recipe, problem_of(dataset.schema), dataset.examples(), grid, options);
}

}  // namespace tapegrad
