#include <algorithm>

#include <fmt/ranges.h>

#include <tapegrad/models/kit/tables/columns.hpp>
#include <tapegrad/models/kit/tables/dates.hpp>
#include <tapegrad/models/kit/tables/selection.hpp>
#include <tapegrad/models/kit/tables/text.hpp>
#include <tapegrad/models/kit/tables/windows.hpp>

namespace tapegrad {
namespace {

using namespace detail;

void require_one_hot_size(const Schema& schema, const Table& table) {
  std::size_t categories = 0;
  for (const Feature& feature : schema.features) categories += feature.categories.size();
  if (categories * table.rows() <= max_one_hot_cells) return;
  fail(
      "{}: {} rows of {} categories pass the limit of {} one-hot cells; use fewer rows, or leave "
      "out {} with --ignore",
      table.name, table.rows(), categories, max_one_hot_cells,
      shown(std::ranges::max_element(schema.features, {}, &Feature::inputs)->name));
}

// Plain numbers may stand for dollars, but 9% could be written 9 or 0.09.
void require_unit(const Table& table, const Column& column, const std::string& unit) {
  require_numbers(column);
  if (column.unit == unit || column.numbers == 0 || (column.unit.empty() && unit != "%")) return;
  fail("{}: the numbers of {} are written with the unit {}, and were with {} in training",
       table.name, shown(column.name), shown(column.unit), shown(unit));
}

Tensor encode_features(const Table& table, const Rows& rows, Selection& selection) {
  const std::vector<Feature>& features = selection.schema.features;
  require_one_hot_size(selection.schema, table);
  std::vector<std::vector<std::uint32_t>> codes(features.size());
  std::vector<std::vector<double>> seconds(features.size());
  for (std::size_t i = 0; i < features.size(); ++i) {
    const Column& column = *selection.features[i];
    if (features[i].categories.empty()) {
      if (features[i].date_format.empty())
        require_unit(table, column, features[i].unit);
      else
        seconds[i] = read_dates(table, column, features[i].date_format)->seconds;
      continue;
    }
    codes[i] =
        code(column, features[i].categories, table, selection.notes, selection.schema.normalises);
    const Rows unseen = unknown_rows(column, codes[i]);
    if (unseen.empty()) continue;
    selection.notes.push_back(fmt::format(
        "{}: the category {} was not seen in training; unseen ones are treated as missing ({})",
        table.place(unseen[0], column), shown(column.label(column.as_written()[unseen[0]])),
        counted(unseen.size(), "row")));
  }

  const std::size_t width =
      selection.schema.inputs() / std::max<std::size_t>(selection.schema.window, 1);
  Tensor x = Tensor::empty({rows.size(), width});
  constexpr std::size_t block = 32;  // rows at a time, so that both sides stay in the cache
  for (std::size_t start = 0; start < rows.size(); start += block) {
    double* corner = x.mutable_values<double>().data();
    for (std::size_t i = 0; i < features.size(); corner += features[i++].inputs()) {
      for (std::size_t r = start; r < std::min(start + block, rows.size()); ++r) {
        double* to = corner + r * width;
        if (codes[i].empty()) {
          *to = seconds[i].empty() ? selection.features[i]->cells[rows[r]].number()
                                   : seconds[i][rows[r]];
        } else {
          const std::uint32_t hot = codes[i][rows[r]];
          std::fill_n(to, features[i].inputs(), hot == Levels::missing ? NAN : 0.0);
          if (hot != Levels::missing) to[hot] = 1;
        }
      }
    }
  }
  return x;
}

// Each row's class, or Levels::missing.
std::vector<std::uint32_t> classes_of(const Table& table, Selection& selection) {
  const Column& target = *selection.targets[0];
  const auto codes =
      code(target, selection.schema.classes, table, selection.notes, selection.schema.normalises);
  if (const Rows unseen = unknown_rows(target, codes); !unseen.empty()) {
    fail("{}: the model has no class {}; correct the label, or train with examples of it",
         table.place(unseen[0], target), shown(target.label(target.as_written()[unseen[0]])));
  }
  return codes;
}

// The targets, and the rows that have them.
std::pair<Tensor, Rows> encode_targets(const Table& table, Selection& selection) {
  const Columns& targets = selection.targets;
  Rows rows;
  if (targets.empty()) {
    return {Tensor::zeros(selection.schema.targets.empty() ? Shape{table.rows(), 0} : Shape{0}),
            all_rows(table.rows())};
  }
  std::vector<double> y;
  if (selection.schema.task == Task::classify) {
    const std::vector<std::uint32_t> codes = classes_of(table, selection);
    for (std::uint32_t row = 0; row < table.rows(); ++row) {
      if (codes[row] != Levels::missing) rows.push_back(row), y.push_back(codes[row]);
    }
    return {Tensor({rows.size()}, y), rows};
  }
  for (const Column* target : targets) {
    if (holds_text(*target))
      fail(
          "{}: the target {} is text, and regression needs numbers; classify it, as the only "
          "target",
          table.name, shown(target->name));
  }
  for (std::uint32_t row = 0; row < table.rows(); ++row) {
    const auto is_missing = [&](const Column* target) { return target->cells[row].is_missing(); };
    if (std::ranges::any_of(targets, is_missing)) continue;
    rows.push_back(row);
    for (const Column* target : targets) y.push_back(target->cells[row].number());
  }
  return {Tensor({rows.size(), targets.size()}, y), rows};
}

Dataset encode(const Table& table, Selection selection, Targets targets) {
  auto [y, rows] = encode_targets(table, selection);
  if (rows.empty()) fail("{}: no row has its target filled in", table.name);
  if (rows.size() < table.rows()) {
    selection.left_out.push_back(counted(table.rows() - rows.size(), "row") + " without a target");
  }
  if (table.title_lines > 0) selection.left_out.push_back(counted(table.title_lines, "title line"));
  if (table.empty_rows > 0 && (targets == Targets::ignored || selection.schema.window > 0)) {
    selection.notes.push_back(fmt::format(
        "{}: skipped {} with nothing but empty cells; write NA in one to get a prediction",
        table.name, counted(table.empty_rows, "row")));
  }
  Tensor x = encode_features(table, rows, selection);
  Dataset dataset{std::move(selection.schema), std::move(x), std::move(y), selection.notes,
                  selection.left_out};
  dataset.source = table.name;
  if (selection.weights) {
    require_numbers(*selection.weights);
    std::vector<double> weights;
    for (const std::size_t row : rows) {
      if (weights.emplace_back(selection.weights->cells[row].number()) >= 0) continue;
      fail("{}: a row's weight has to be a number from 0 up", table.place(row, *selection.weights));
    }
    dataset.weights = checked_weights({{rows.size()}, weights}, rows.size());
  }
  return dataset.schema.window > 0 ? in_windows(dataset, table, targets) : dataset;
}

std::string join_some(std::span<const std::string> items) {
  constexpr std::size_t most = 8;
  if (items.size() <= most) return fmt::format("{}", fmt::join(items, ", "));
  return fmt::format("{}, {} more, {}", join_some(items.first(most - 3)), items.size() - most + 1,
                     join_some(items.last(2)));
}

}  // namespace

Dataset make_dataset(const Table& table, const TableOptions& options) {
  return encode(table, choose_columns(table, options), Targets::required);
}

Dataset read_dataset(const std::filesystem::path& path, const TableOptions& options) {
  return make_dataset(read_table(path, {}, options.dialect), options);
}

Dataset make_dataset(const Table& table, const Schema& schema, Targets targets) {
  return encode(table, match_columns(table, schema, targets), targets);
}

Dataset read_dataset(const std::filesystem::path& path, const Schema& schema, Targets targets,
                     Dialect dialect) {
  dialect.usual_decimal = schema.has_decimal_commas ? ',' : '.';
  return make_dataset(read_table(path, header_test_for(schema), dialect), schema, targets);
}

Tensor checked_weights(const Tensor& weights, std::size_t rows) {
  const std::vector<double> all = weights.to_vector();
  if (weights.shape() != Shape{rows} ||
      !std::ranges::all_of(all, [](double w) { return w >= 0 && w < HUGE_VAL; }) ||
      std::ranges::max(all) == 0)
    fail("the weights must be {} numbers from 0 up, one for each row, and not all 0", rows);
  return weights.to(f64);
}

Examples Dataset::training() const {
  return test_rows == 0 ? examples() : examples().take(all_rows(x.shape()[0] - test_rows));
}

Rows Dataset::scored_rows() const {
  Rows rows = all_rows(x.shape()[0]);
  if (test_rows > 0) rows.erase(rows.begin(), rows.end() - static_cast<std::ptrdiff_t>(test_rows));
  return rows;
}

std::string describe(const Feature& feature) {
  std::string text = feature.unit.empty() ? "a number" : "a number in " + feature.unit;
  if (const std::size_t count = feature.categories.size(); count > 0)
    text = fmt::format("{} {}: {}", count, count > 1 ? "categories" : "category",
                       join_some(feature.categories));
  if (!feature.date_format.empty())
    text = feature.date_format == "%n" ? "a time of day"
                                       : fmt::format("a date ({})", feature.date_format);
  return feature.has_gaps ? text + "; sometimes missing" : text;
}

std::string describe(const Dataset& dataset) {
  const Schema& schema = dataset.schema;
  std::string line = fmt::format("{}, {}", counted(dataset.x.shape()[0], "row"),
                                 counted(schema.features.size(), "feature"));
  if (!schema.shape.empty())
    line += fmt::format(" in {} shape {}", schema.window > 0 ? "windows of" : "the",
                        Shape(schema.shape));
  else if (schema.inputs() != schema.features.size())
    line += fmt::format(" ({} inputs after one-hot coding)", schema.inputs());
  for (const Feature& feature : schema.features) {
    if (!feature.date_format.empty())
      line += fmt::format("; {} is {}", shown(feature.name), describe(feature));
  }
  std::vector<std::string> targets = schema.targets;
  for (std::string& name : targets) name = shown(name);
  line += targets.empty()
              ? "; no target"
              : fmt::format("; target {}; {}", join_some(targets), to_string(schema.task));
  if (schema.task == Task::classify) line += fmt::format(", {} classes", schema.classes.size());
  const std::span<const double> x = dataset.x.values<double>();
  std::size_t incomplete = 0;
  for (std::size_t start = 0, width = dataset.x.shape().cols(); start < x.size(); start += width) {
    incomplete += std::ranges::any_of(x.subspan(start, width),
                                      [](double value) { return std::isnan(value); });
  }
  if (incomplete > 0) line += fmt::format("; missing values in {}", counted(incomplete, "row"));
  if (!dataset.left_out.empty()) line += "; left out: " + join_some(dataset.left_out);
  return line;
}

}  // namespace tapegrad
