// The figures that are charts.
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/models/tools/report/figures.hpp>

namespace tapegrad::report {
namespace {

using Style = Axis::Style;

// Okabe and Ito's colours, which stay apart under colour blindness; then hues by the golden angle.
std::string colour(std::size_t i) {
  constexpr std::array first{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
  return i < first.size() ? first[i]
                          : fmt::format("hsl({},60%,{}%)", i * 137 % 360, 30 + i % 3 * 12);
}

std::string key(std::size_t i, std::string_view name) {
  return fmt::format("<span class='key'><i style='background:{}'></i>{}</span> ", colour(i),
                     escaped(name, 24));
}

// Values against their numbers, from 1.
std::vector<Point> numbered(const std::vector<double>& values) {
  std::vector<Point> points;
  points.reserve(values.size());
  for (const double value : values)
    points.push_back({static_cast<double>(points.size() + 1), value});
  return points;
}

void include(const std::vector<Point>& points, Axis& x, Axis& y) {
  for (const Point& point : points) x.include(point.x), y.include(point.y);
}

}  // namespace

std::string loss_curves(const Outcome& outcome) {
  constexpr std::size_t most_folds = 10;
  std::vector<const History*> runs;
  if (outcome.trained) runs = {&outcome.trained->history()};
  if (outcome.tuned) runs = {&outcome.tuned->history};
  for (std::size_t i = 0; outcome.cv && i < std::min(outcome.cv->folds.size(), most_folds); ++i)
    runs.push_back(&outcome.cv->folds[i].history);
  if (runs.empty() || runs[0]->epochs() == 0) return {};

  Axis x{"epoch", Style::counts}, y{"loss"};
  std::vector<Point> kept;
  for (const History* run : runs) {
    include(numbered(run->losses), x, y);
    include(numbered(run->validation_losses), x, y);
    if (run->best_epoch > 0) kept.push_back(numbered(run->validation_losses)[run->best_epoch - 1]);
  }
  if (y.low > 0 && y.high > 100 * y.low) y.style = Style::logarithmic, y.title = "loss (log scale)";
  Chart chart(x, y);
  for (const History* run : runs) chart.curve(numbered(run->losses), colour(0));
  for (const History* run : runs) chart.curve(numbered(run->validation_losses), colour(1));
  if (kept.size() == 1) chart.dashes({kept[0].x, y.low}, {kept[0].x, y.high});
  chart.dots(kept, "#111", 7);

  std::string caption = key(0, "training") + (kept.empty() ? "" : key(1, "validation")) + "<br>";
  if (outcome.tuned) caption += "With the best settings. ";
  if (!outcome.cv) {
    caption += fmt::format("Stopped after epoch {}. ", runs[0]->epochs());
  } else if (runs.size() < outcome.cv->folds.size()) {
    caption += fmt::format("The first {} of {} folds. ", runs.size(), outcome.cv->folds.size());
  } else {
    caption += "One curve for each fold. ";
  }
  caption += kept.empty() ? "No rows were held out for early stopping."
             : outcome.cv
                 ? "Dots mark the epochs whose weights were kept."
                 : fmt::format("The weights of epoch {}, at the dot, were kept.", kept[0].x);
  return figure("Loss", chart.svg(), caption);
}

std::string predicted_against_actual(const Outcome& outcome) {
  constexpr std::size_t most_targets = 6;
  if (outcome.scores.task != Task::regress) return {};
  const std::vector<std::string>& targets = outcome.dataset.schema.targets;
  std::string html;
  for (std::size_t j = 0; j < std::min(targets.size(), most_targets); ++j) {
    std::vector<Point> points;
    for (std::size_t i = j; i < outcome.actual.size(); i += targets.size())
      points.push_back({outcome.actual[i], outcome.predicted[i]});
    Axis x{"actual " + targets[j]};
    include(points, x, x);
    Chart chart(x, {"predicted", x.style, x.low, x.high});
    chart.dots(points, colour(0) + "b0", 4);
    chart.dashes({x.low, x.low}, {x.high, x.high});
    html += figure(
        "Predicted against actual", chart.svg(),
        fmt::format(
            "{}{}: R2 {:.3f}, RMSE {}, on {}. Exact predictions lie on the line.",
            escaped(targets[j]),
            targets.size() > 1 ? fmt::format(" (target {} of {})", j + 1, targets.size()) : "",
            outcome.scores.r2_by_target[j], wording::rounded(outcome.scores.rmse_by_target[j]),
            escaped(outcome.scored_on)));
  }
  return html;
}

std::string fold_scores(const Outcome& outcome) {
  if (!outcome.cv) return {};
  const Task task = outcome.scores.task;
  std::vector<double> scores;
  scores.reserve(outcome.cv->folds.size());
  for (const CvResult::Fold& fold : outcome.cv->folds) scores.push_back(fold.scores.headline());
  Axis x{"fold", Style::counts},
      y{wording::measure(task), task == Task::classify ? Style::percent : Style::plain};
  include(numbered(scores), x, y);
  if (y.low > y.high) return {};  // R2 is undefined on folds of one row
  const auto [mean, deviation] = outcome.cv->spread();
  Chart chart(x, y);
  chart.dashes({x.low, mean}, {x.high, mean});
  chart.dots(numbered(scores), colour(0), scores.size() <= 20 ? 9 : 5);
  return figure("Fold scores", chart.svg(),
                fmt::format("Mean {} (dashed), standard deviation {}, over {} folds.",
                            wording::headline(task, mean), wording::headline(task, deviation),
                            scores.size()));
}

std::string decision_boundary(const Outcome& outcome) try {
  constexpr std::size_t most_dots = 500, most_keys = 12;
  const Dataset& data = outcome.dataset;
  const Schema& schema = data.schema;
  if (schema.task != Task::classify || schema.features.size() != 2 || schema.inputs() != 2)
    return {};
  std::optional<Model> refitted;  // folds and trials leave no model behind
  if (!outcome.trained)
    refitted.emplace(outcome.file, outcome.recipe, schema).fit({data.x, data.y});
  const Model& model = refitted ? *refitted : *outcome.trained;

  const std::size_t rows = data.y.size();
  Axis x{schema.features[0].name}, y{schema.features[1].name};
  for (std::size_t i = 0; i < rows; ++i) x.include(data.x[2 * i]), y.include(data.x[2 * i + 1]);
  Chart chart(x, y);
  std::vector<double> grid;
  for (const Point& centre : chart.cell_centres()) grid.insert(grid.end(), {centre.x, centre.y});
  std::vector<std::string> colours;
  for (const double label : model.predict(Tensor({grid.size() / 2, 2}, grid)).to_vector())
    colours.push_back(colour(static_cast<std::size_t>(label)));
  chart.fill_cells(colours);

  std::vector<std::vector<Point>> by_class(schema.classes.size());
  Random random(1);
  for (std::size_t n = 0; n < std::min(rows, most_dots); ++n) {
    const std::size_t i = rows > most_dots ? random.below(rows) : n;
    by_class[static_cast<std::size_t>(data.y[i])].push_back({data.x[2 * i], data.x[2 * i + 1]});
  }
  std::string caption;
  for (std::size_t label = 0; label < by_class.size(); ++label) {
    chart.dots(by_class[label], colour(label), rows <= 20 ? 12 : 4.5);
    if (by_class.size() <= most_keys) caption += key(label, schema.classes[label]);
  }
  caption +=
      fmt::format("<br>Shading is the class predicted{}. Dots are {}, in their actual class.",
                  refitted ? " by a model trained on all rows" : "",
                  rows > most_dots ? "a sample of the rows" : "the rows");
  return figure("Decision boundary", chart.svg(), caption);
} catch (const Diverged& error) {
  return figure("Decision boundary", "", "On all rows, " + escaped(error.what(), 300));
}

}  // namespace tapegrad::report
