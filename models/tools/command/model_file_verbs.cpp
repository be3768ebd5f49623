// list and check.
#include <tapegrad/models/kit/check_model.hpp>
#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/inputs.hpp>
#include <tapegrad/models/tools/command/json.hpp>

namespace tapegrad::command {

int list(const Options& options) {
  Json json;
  for (const ModelFile* file : model_files()) {
    json["models"].push_back({{"name", file->name}, {"summary", file->summary}});
    if (!options.json) print(fmt::format("{:<11} {}\n", file->name, file->summary));
  }
  if (options.json) print(dump(json));
  return 0;
}

int check(const Options& options) {
  const auto [dataset, model] = make_specimen(options);
  const CheckReport report = check_model(model, dataset.examples());
  Json json{{"model", options.subject}, {"passed", report.passed}};
  for (const CheckReport::Input& input : report.inputs) {
    json["parameters"].push_back(
        {{"name", input.name},
         {"shape", input.shape.to_vector()},
         {"passed", input.passed},
         {"tested", input.is_tested()},
         {"elements", input.elements},
         {"checked", input.checked + input.checked_beside},
         {"error_vs_differences", input.error_vs_differences},
         {"error_vs_hand", input.error_vs_hand ? Json(*input.error_vs_hand) : Json()}});
  }
  if (report.culprit) json["culprit"] = report.culprit->op;
  print(options.json ? dump(json) : to_string(report) + "\n");
  return report.passed ? 0 : 1;
}

}  // namespace tapegrad::command
