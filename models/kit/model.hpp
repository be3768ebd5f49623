#pragma once

#include <tapegrad/models/kit/model_file.hpp>
#include <tapegrad/models/kit/tune.hpp>

namespace tapegrad {

// An estimator that knows its model file and its table's columns, and so can be saved whole.
class Model : public Estimator {
 public:
  static constexpr int format_version = 2;

  Model(const ModelFile& file, const Recipe& recipe, Schema schema)
      : Estimator(file.design, recipe, problem_of(schema)),
        file_(&file),
        schema_(std::move(schema)) {}

  const ModelFile& file() const { return *file_; }
  const Schema& schema() const { return schema_; }
  // Of its outputs, unless those are classes.
  std::vector<std::string> output_names() const;

  void save(const std::filesystem::path& path) const { save_safetensors(path, to_file()); }
  TensorFile to_file() const;
  // To train further, override `epochs`. Settings that shape the saved state cannot change.
  static Model load(const std::filesystem::path& path, const Overrides& overrides = {});
  static Model from_file(const TensorFile& file, const Overrides& overrides = {});

 private:
  const ModelFile* file_;
  Schema schema_;
};

// A model of that name, trained with its default recipe and the overrides.
Model train(const std::string& name, const Dataset& dataset, const Overrides& overrides = {});
// How well it does on rows that it has not seen.
CvResult cross_validate(const std::string& name, const Dataset& dataset,
                        const Overrides& overrides = {}, const CvOptions& options = {});
// The best hidden sizes, lambda and rate near its defaults. One that is overridden is not varied.
TuneResult tune(const std::string& name, const Dataset& dataset, const Overrides& overrides = {},
                const CvOptions& options = {});

}  // namespace tapegrad
