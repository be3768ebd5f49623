// The figures that are tables.
#include <fmt/ranges.h>

#include <tapegrad/models/tools/report/figures.hpp>

namespace tapegrad::report {
namespace {

// A cell whose colour deepens as `share` goes from 0 to 1.
std::string shaded(std::string_view text, double share, const char* kind = "") {
  return fmt::format("<td class='{}' style='--share:{:.2f}'>{}</td>", kind,
                     share > 0 ? std::min(share, 1.0) : 0, text);
}

std::string table(const char* kind, std::string_view rows) {
  return fmt::format("<div class='scroll'><table class='{}'>\n{}</table></div>\n", kind, rows);
}

std::string two_columns(const char* kind, const char* left, const char* right,
                        const std::vector<std::pair<std::string, std::string>>& entries) {
  constexpr std::size_t most = 200;
  std::string rows = fmt::format("<tr><th>{}</th><th>{}</th></tr>\n", left, right);
  for (const auto& [name, text] : std::span(entries).first(std::min(most, entries.size())))
    rows += fmt::format("<tr><td>{}</td><td>{}</td></tr>\n", escaped(name), escaped(text, 160));
  if (entries.size() > most)
    rows += fmt::format("<tr><td>{} more</td><td></td></tr>\n", entries.size() - most);
  return table(kind, rows);
}

// Counts by actual and predicted class. Most pairs of many classes never occur.
using Pairs = std::map<std::pair<std::size_t, std::size_t>, std::size_t>;

double ratio(std::size_t a, std::size_t b) {
  return static_cast<double>(a) / static_cast<double>(b);
}

std::string full_matrix(const std::vector<std::string>& names, Pairs& pairs,
                        const std::vector<std::size_t>& totals) {
  const bool upright = std::ranges::all_of(
      names, [&](const std::string& name) { return name.size() * names.size() <= 30; });
  std::string rows = "<tr><td></td>";
  for (const std::string& name : names)
    rows += fmt::format("<th class='{}'><span>{}</span></th>", upright ? "" : "turned",
                        escaped(name, 18));
  for (std::size_t i = 0; i < names.size(); ++i) {
    rows += fmt::format("</tr>\n<tr><th class='name'>{}</th>", escaped(names[i]));
    for (std::size_t j = 0; j < names.size(); ++j) {
      const std::size_t count = pairs[{i, j}];
      rows += shaded(std::to_string(count), count ? 0.1 + ratio(count, totals[i]) : 0,
                     i == j ? "" : "wrong");
    }
  }
  return table(names.size() > 6 ? "heat dense" : "heat", rows + "</tr>");
}

// One square for each pair, in ten shades.
std::string matrix_picture(const Pairs& pairs, const std::vector<std::size_t>& totals) {
  std::map<std::pair<bool, double>, std::string> paths;
  for (const auto& [pair, count] : pairs) {
    const double shade = std::ceil(10 * std::sqrt(ratio(count, totals[pair.first]))) / 10;
    paths[{pair.first == pair.second, shade}] += fmt::format("M{} {}.5h1", pair.second, pair.first);
  }
  std::string svg = fmt::format(
      "<svg class='matrix' viewBox='0 0 {0} {0}' role='img' aria-label='confusion matrix'>",
      totals.size());
  for (const auto& [style, path] : paths) {
    svg += fmt::format("<path stroke='{}' opacity='{}' d='{}'/>\n",
                       style.first ? "#0072b2" : "#d55e00", style.second, path);
  }
  return svg + "</svg>\n";
}

std::string commonest_mistakes(const std::vector<std::string>& names, const Pairs& pairs) {
  constexpr std::size_t most = 10;
  std::multimap<std::size_t, Pairs::key_type, std::greater<>> mistakes;
  for (const auto& [pair, count] : pairs) {
    if (pair.first != pair.second) mistakes.emplace(count, pair);
    if (mistakes.size() > most) mistakes.erase(std::prev(mistakes.end()));
  }
  if (mistakes.empty()) return {};
  std::string rows = "<tr><th>actual</th><th>predicted</th><th>rows</th></tr>\n";
  for (const auto& [count, pair] : mistakes) {
    rows += fmt::format("<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n", escaped(names[pair.first]),
                        escaped(names[pair.second]), count);
  }
  return figure("Commonest mistakes", table("list", rows), "");
}

}  // namespace

std::string confusion_matrix(const Outcome& outcome) {
  constexpr std::size_t most_with_numbers = 12, most_pictured = 120;
  if (outcome.scores.task != Task::classify) return {};
  const std::vector<std::string>& names = outcome.dataset.schema.classes;
  Pairs pairs;
  std::vector<std::size_t> totals(names.size());
  for (std::size_t i = 0; i < outcome.actual.size(); ++i) {
    const auto actual = static_cast<std::size_t>(outcome.actual[i]);
    ++pairs[{actual, static_cast<std::size_t>(outcome.predicted[i])}];
    ++totals.at(actual);
  }
  if (names.size() > most_pictured) return commonest_mistakes(names, pairs);
  const std::string caption =
      fmt::format("On {}. Actual classes run down, predicted ones across; orange is a mistake.",
                  escaped(outcome.scored_on));
  if (names.size() <= most_with_numbers)
    return figure("Confusion matrix", full_matrix(names, pairs, totals), caption);
  return figure("Confusion matrix", matrix_picture(pairs, totals),
                fmt::format("{} The {} classes go from {} to {}.", caption, names.size(),
                            escaped(names.front()), escaped(names.back()))) +
         commonest_mistakes(names, pairs);
}

std::string recall_by_class(const Outcome& outcome) {
  const std::vector<double>& recall = outcome.scores.recall;
  std::vector<std::pair<std::string, std::string>> entries;
  for (std::size_t i = 0; i < recall.size(); ++i)
    entries.emplace_back(outcome.dataset.schema.classes[i], wording::percent(recall[i]));
  if (entries.empty()) return {};
  return figure("Recall", two_columns("list", "class", "recall", entries),
                "The share of each class's rows that were given that class.");
}

std::string columns_as_read(const Outcome& outcome) {
  const Schema& schema = outcome.dataset.schema;
  std::vector<std::pair<std::string, std::string>> entries;
  for (const std::string& name : schema.targets)
    entries.emplace_back(name, schema.task == Task::classify
                                   ? fmt::format("the target: {} classes", schema.classes.size())
                                   : "the target: a number");
  for (std::size_t i = 0; i < schema.features.size() && schema.shape.empty(); ++i)
    entries.emplace_back(schema.features[i].name, describe(schema.features[i]));
  const std::vector<std::string>& left_out = outcome.dataset.left_out;
  if (entries.empty()) return {};
  return figure("Columns", two_columns("list words", "column", "read as", entries),
                left_out.empty()
                    ? ""
                    : escaped(fmt::format("Left out: {}.", fmt::join(left_out, ", ")), 4000));
}

std::string tuning_grid(const Outcome& outcome) {
  if (!outcome.tuned) return {};
  const auto& trials = outcome.tuned->trials;
  const Task task = outcome.scores.task;
  Axis range;
  for (const auto& trial : trials)
    range.include(trial.result ? trial.result->mean.headline() : NAN);

  // Trials that differ only in their rate follow each other, and make one row.
  std::string rates, rows, last_start;
  std::size_t row_count = 0;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto& [recipe, result] = trials[i];
    const std::string start =
        fmt::format("</tr>\n<tr><th>{}</th><th>{}{}</th>", escaped(recipe.settings()[0].value),
                    recipe.lambda, escaped(wording::own_flags(recipe), 80));
    if (std::exchange(last_start, start) != start) rows += start, ++row_count;
    if (row_count == 1) rates += fmt::format("<th>rate<br>{:.3g}</th>", recipe.lr);
    const double score = result ? result->mean.headline() : NAN;
    rows += shaded(result ? wording::headline(task, score) : "diverged",
                   (score - range.low) / (range.high - range.low),
                   i == outcome.tuned->best ? "best" : "");
  }
  return figure(
      "Tuning grid", table("heat", "<tr><th>hidden</th><th>lambda</th>" + rates + rows + "</tr>"),
      fmt::format("Mean {} over the folds. The best is outlined.", wording::measure(task)));
}

std::string settings(const Outcome& outcome) {
  std::string list;
  for (const auto& [name, value, help] : outcome.recipe.settings()) {
    const auto fraction =
        value.contains('.') && !value.contains(',') ? detail::parse_number(value) : std::nullopt;
    const bool varies = outcome.recipe.chooses_penalties && (name == "l1" || name == "l2");
    list += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", name,
                        varies     ? "chosen in each fold"
                        : fraction ? fmt::format("{:.5g}", *fraction)
                                   : escaped(value));
  }
  return figure(outcome.tuned ? "Best settings" : "Settings", "<dl>" + list + "</dl>", "");
}

}  // namespace tapegrad::report
