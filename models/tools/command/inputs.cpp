#include <unistd.h>

#include <tapegrad/core/files/data_dir.hpp>
#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/models/kit/arrays.hpp>
#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/inputs.hpp>

namespace tapegrad::command {
namespace {

Dataset announced(Dataset dataset, bool with_summary) {
  if (with_summary) notice(describe(dataset));
  for (const std::string& note : dataset.notes) notice(note);
  return dataset;
}

std::optional<Task> chosen_task(const Options& options) {
  if (options.task.empty()) return {};
  return options.task == "classify" ? Task::classify : Task::regress;
}

Dataset made_up(const ModelFile& file, const Options& options) {
  if (file.columns.window == 0) {
    notice("No --data: using made-up rows with 4 features.");
    const Task task = file.columns.task.value_or(chosen_task(options).value_or(Task::classify));
    return make_dataset(Random(1).normal({6, 4}), Tensor({6}, {0, 1, 2, 0, 1, 2}), task);
  }
  notice("No --data: using a made-up series.");
  const std::size_t window = options.window > 0 ? options.window : file.columns.window;
  std::string text = "y";
  for (const double y : Random(1).normal({window + 6}).to_vector()) text += fmt::format("\n{}", y);
  return make_dataset(parse_table(text, "series"), {.window = window});
}

bool same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored) ||
         (!std::filesystem::exists(a, ignored) &&
          std::filesystem::absolute(a).lexically_normal() ==
              std::filesystem::absolute(b).lexically_normal());
}

}  // namespace

Dataset load_dataset(const ModelFile& file, const Options& options) {
  Dataset dataset = file.dataset(
      options.data, {options.target, options.ignore, chosen_task(options), options.weights,
                     options.window, options.keep, options.categorical, options.dialect});
  const std::size_t classes = dataset.schema.classes.size();
  if (options.task.empty() && classes > 4 && 2 * classes > dataset.x.shape()[0]) {
    dataset.notes.emplace_back(
        "Most classes have one row. If the target is a quantity, add --task regress.");
  }
  return announced(dataset, true);
}

Dataset load_dataset(const Model& model, const Options& options, Targets targets) {
  return announced(model.file().dataset(options.data, model.schema(), targets, options.dialect),
                   targets == Targets::required);
}

Specimen make_specimen(const Options& options) {
  const ModelFile& file = model_file(options.subject);
  Dataset dataset;
  if (options.data.empty() && file.data.empty()) {
    dataset = made_up(file, options);
  } else {
    dataset = load_dataset(file, options);
  }
  Model model(file, file.recipe_for(dataset, options.settings), dataset.schema);
  model.fit_scalers(dataset.examples());
  return {std::move(dataset), std::move(model)};
}

void require_safe_outputs(const Options& options, const ModelFile& file) {
  std::vector<std::filesystem::path> tables = array_files(options.data);
  tables.emplace_back(options.data);
  for (const ModelFile::BuiltInData& built_in : file.data)
    tables.push_back(data_dir() / built_in.name);
  bool uses_standard_output = false;
  const auto vet = [&](const char* flag, const std::string& path,
                       std::vector<std::filesystem::path> others) {
    if (path.empty()) return;
    const int stream = stream_named(path, STDOUT_FILENO);
    if (stream == STDOUT_FILENO) {
      if (std::exchange(uses_standard_output, true))
        fail("--out and --report cannot share standard output");
      print_to_standard_error();
    }
    others.append_range(tables);
    for (const std::filesystem::path& other : others) {
      if (!other.empty() && same_file(stream < 0 ? path : fmt::format("/dev/fd/{}", stream), other))
        fail("{} {} would overwrite {}; choose another name", flag, path, other.string());
    }
    const std::filesystem::path ending = std::filesystem::path(path).extension();
    if ((ending == ".csv" || ending == ".tsv") && std::filesystem::exists(path))
      fail("{} {} would overwrite a table; choose another name", flag, path);
    require_writable(path);
  };
  vet("--out", options.out, {});
  vet("--report", options.report, {options.out, options.resume});
}

}  // namespace tapegrad::command
