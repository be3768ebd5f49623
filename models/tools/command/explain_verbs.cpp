// explain and graph.
#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/inputs.hpp>
#include <tapegrad/models/tools/command/json.hpp>
#include <tapegrad/models/tools/explain/explain.hpp>

namespace tapegrad::command {
namespace {

// The first training step of an untrained model, from --row on.
struct Step {
  Specimen specimen;
  const Recipe& recipe = specimen.model.recipe();
  std::vector<Parameter> weights = specimen.model.network().parameters();
  std::unique_ptr<Optimizer> optimizer = make_optimizer(recipe, weights);
  Examples batch;

  // Formulas are clearest for one row, so they show a batch only if asked to.
  explicit Step(const Options& options) : specimen(make_specimen(options)) {
    const Examples all = specimen.dataset.examples();
    if (options.row > all.rows())
      fail("--row {}: the table has only {} rows", options.row, all.rows());
    Rows rows(options.plan || options.settings.contains("batch") ? recipe.batch : 1);
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = static_cast<std::uint32_t>((options.row - 1 + i) % all.rows());
    batch = specimen.model.prepare(all.take(rows));
  }

  Var operator()() const {
    const Var x = Var(batch.x).named("x"), t = Var(batch.y).named("t");
    const Model& model = specimen.model;
    const Var w = batch.weights ? Var(*batch.weights).named("w") : Var{};
    const Var loss = penalised(model.loss(x, t, w), weights, model.fit_options()),
              own = model.penalty(x, t, w);
    return (own.is_recorded() ? loss + own : loss).named("L");
  }

  ExplainOptions settings(const Options& options) const {
    return {.columns = !options.as_coded,
            .values = options.values,
            .optimizer = options.values || options.plan ? optimizer.get() : nullptr,
            .dtype = recipe.dtype};
  }
};

Json to_json(const Explanation& explanation) {
  Json json{{"columns", explanation.columns}};
  for (const Explanation::Line& line : explanation.lines) {
    constexpr std::array roles{"data", "parameter", "forward", "backward", "update"};
    json["lines"].push_back({{"role", roles[static_cast<std::size_t>(line.role)]},
                             {"name", line.name.text},
                             {"formula", line.formula.text},
                             {"shape", line.value.shape().to_vector()}});
    if (explanation.values) json["lines"].back()["value"] = line.value.to_vector();
  }
  return json;
}

}  // namespace

int explain(const Options& options) {
  const Step step(options);
  const Explanation explanation = tapegrad::explain(std::cref(step), step.settings(options));
  print(options.json                   ? dump(to_json(explanation))
        : options.format == "latex"    ? to_latex(explanation)
        : options.format == "markdown" ? to_markdown(explanation)
                                       : to_string(explanation) + "\n");
  return 0;
}

int graph(const Options& options) {
  const Step step(options);
  const Picture picture = options.plan       ? Picture::plan
                          : options.backward ? Picture::backward
                                             : Picture::forward;
  const std::string dot = to_dot(std::cref(step), picture, step.settings(options));
  print(options.json ? dump({{"dot", dot}}) : dot);
  return 0;
}

}  // namespace tapegrad::command
