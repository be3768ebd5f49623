// train, cv and tune.
#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/inputs.hpp>
#include <tapegrad/models/tools/command/outcome.hpp>
#include <tapegrad/models/tools/command/ranks.hpp>
#include <tapegrad/models/tools/report/report.hpp>

namespace tapegrad::command {
namespace {

// Files come first, so that a closed pipe cannot cost them; and the result is printed even if
// they fail.
void publish(
    const Outcome& outcome, const Options& options,
    const std::function<void()>& save_model = [] {}) {
  std::exception_ptr failure;
  try {
    save_model();
    if (!options.report.empty()) {
      write_atomically(options.report, html_report(outcome));
      if (stream_named(options.report, 1) < 0) notice(fmt::format("Wrote {}", options.report));
    }
  } catch (...) {
    failure = std::current_exception();
  }
  print(options.json ? as_json(outcome) : as_text(outcome));
  if (failure) std::rethrow_exception(failure);
}

void mention_early_stopping(const Recipe& recipe, std::size_t rows) {
  if (recipe.patience == 0 || rows >= Estimator::fewest_rows_to_stop_early) return;
  notice(fmt::format("Early stopping is off: {} rows are too few to hold some out (it takes {}).",
                     rows, Estimator::fewest_rows_to_stop_early));
}

std::string unused_name(const std::string& stem) {
  std::string name = stem + ".safetensors";
  std::error_code ignored;
  for (int i = 2; std::filesystem::exists(std::filesystem::symlink_status(name, ignored)); ++i)
    name = fmt::format("{}-{}.safetensors", stem, i);
  return name;
}

// Where `out` fails after all, the model goes to the first other folder that takes it.
void save(const Model& model, const std::string& out) try {
  model.save(out);
} catch (const Error& error) {
  std::error_code ignored;
  for (const std::filesystem::path& folder :
       {std::filesystem::current_path(ignored), std::filesystem::temp_directory_path(ignored)}) {
    const std::string other = unused_name(folder / (model.file().name + "-unsaved"));
    try {
      model.save(other);
    } catch (const Error&) {
      continue;
    }
    fail<RunError>("{}. The model is in {}", error.what(), other);
  }
  throw;
}

// False if it was interrupted; then the model is saved even without --out.
bool fit_and_save(Model& model, const Dataset& dataset, std::string out) {
  const Interrupts interrupts;
  try {
    ProgressBar bar(model.recipe().epochs, "epochs", model.history().epochs());
    model.fit(dataset.training(), [&](const History&) {
      bar.advance();
      return !Interrupts::requested();
    });
  } catch (const Diverged& error) {
    const History& history = model.history();
    if (out.empty() || history.best_epoch == 0 || history.loss() > history.initial_loss) throw;
    save(model, out = unused_name(model.file().name + "-diverged"));
    fail<Diverged>("{}. The weights of epoch {}, the best, are in {}", error.what(),
                   history.best_epoch, out);
  }
  const bool interrupted = Interrupts::requested();
  if (interrupted && out.empty()) out = unused_name(model.file().name + "-interrupted");
  if (out.empty()) return true;
  save(model, out);
  if (stream_named(out, 1) < 0)
    notice(interrupted ? fmt::format("Interrupted after epoch {}; continue with --resume {}",
                                     model.history().epochs(), out)
                       : fmt::format("Saved {}", out));
  return !interrupted;
}

int finish_training(Model& model, const Dataset& dataset, const Options& options) {
  mention_early_stopping(model.recipe(), dataset.x.shape()[0]);
  if (!fit_and_save(model, dataset, options.out)) return 1;
  publish(outcome_of(model, dataset), options);
  return 0;
}

int resume(const ModelFile& file, const Options& options) {
  Model model = Model::load(options.resume, options.settings);
  if (&model.file() != &file)
    fail("{} holds the model {}, not {}", options.resume, model.file().name, file.name);
  const Dataset dataset = load_dataset(model, options, Targets::required);
  if (!(options.target + options.ignore + options.task + options.weights + options.keep +
        options.categorical)
           .empty() ||
      options.window > 0) {
    notice("The saved model's own target, task and columns are used.");
  }
  if (!model.schema().weights.empty() && !dataset.weights)
    fail("the model was trained with weights for its rows, '{}', which this data lacks",
         model.schema().weights);
  if (options.out.empty()) notice("Without --out, the further training is not saved.");
  const std::size_t before = model.history().epochs();
  const int status = finish_training(model, dataset, options);
  if (model.history().epochs() == before) {
    notice(fmt::format("Nothing was left to train after epoch {}; raise {}.", before,
                       before >= model.recipe().epochs ? "--epochs" : "--patience"));
  }
  return status;
}

CvOptions cv_options(const Options& options, const Dataset& dataset, const char* unit) {
  const auto local = [unit](std::size_t count, const Job& job) {
    ProgressBar bar(count, unit);
    return run_on_threads(count, [&](std::size_t i) {
      std::vector<double> result = job(i);
      bar.advance();
      return result;
    });
  };
  return {options.folds, options.repeats, [&dataset, local](std::size_t count, const Job& job) {
            return run_on_ranks(count, job, dataset.examples(), local);
          }};
}

}  // namespace

int train(const Options& options) {
  const ModelFile& file = model_file(options.subject);
  require_safe_outputs(options, file);
  if (!options.resume.empty()) return resume(file, options);

  // With nothing to choose one for, a model that has several data sets shows them all.
  if (file.data.size() > 1 && !options.json &&
      (options.data + options.out + options.report).empty()) {
    for (const ModelFile::BuiltInData& each : file.data) {
      Options one = options;
      one.data = each.name;
      print(fmt::format("{}== {} ==\n", &each == file.data.data() ? "" : "\n", each.name));
      std::fflush(stdout);
      if (const int status = train(one); status != 0) return status;
    }
    return 0;
  }
  const Dataset dataset = load_dataset(file, options);
  Model model(file, file.recipe_for(dataset, options.settings), dataset.schema);
  return finish_training(model, dataset, options);
}

int cv(const Options& options) {
  const ModelFile& file = model_file(options.subject);
  require_safe_outputs(options, file);
  const Dataset dataset = load_dataset(file, options);
  const Recipe recipe = file.recipe_for(dataset, options.settings);
  mention_early_stopping(recipe, dataset.x.shape()[0] * (options.folds - 1) / options.folds);
  const CvResult result = cross_validate(file.design, recipe, problem_of(dataset.schema),
                                         dataset.examples(), cv_options(options, dataset, "folds"));
  publish(outcome_of(file, dataset, recipe, result), options);
  return 0;
}

int tune(const Options& options) {
  const ModelFile& file = model_file(options.subject);
  require_safe_outputs(options, file);
  const Dataset dataset = load_dataset(file, options);
  const TuneResult result =
      tapegrad::tune(file.name, dataset, options.settings, cv_options(options, dataset, "fits"));

  const Outcome outcome = outcome_of(file, dataset, result);
  bool finished = true;
  publish(outcome, options, [&] {
    if (options.out.empty()) return;
    Model model(file, outcome.recipe, dataset.schema);
    finished = fit_and_save(model, dataset, options.out);
  });
  return finished ? 0 : 1;
}

}  // namespace tapegrad::command
