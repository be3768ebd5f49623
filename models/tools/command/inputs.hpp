// What the verbs share: reading the data, and vetting the paths that they will write to.
#pragma once

#include <tapegrad/models/kit/model.hpp>
#include <tapegrad/models/tools/command/options.hpp>

namespace tapegrad::command {

// Both say on standard error what they understood.
Dataset load_dataset(const ModelFile& file, const Options& options);
Dataset load_dataset(const Model& model, const Options& options, Targets targets);

// An untrained model with its scalers fitted, and its data: the model's own, the table given, or
// for a model with neither, a few made-up rows.
struct Specimen {
  Dataset dataset;
  Model model;
};
Specimen make_specimen(const Options& options);

// Before any work: --out and --report can be written, and would overwrite no input.
void require_safe_outputs(const Options& options, const ModelFile& file);

}  // namespace tapegrad::command
