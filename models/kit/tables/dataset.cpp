#include <algorithm>
#include <unordered_map>

#include <fmt/ranges.h>

#include <tapegrad/models/kit/tables/columns.hpp>
#include <tapegrad/models/kit/tables/selection.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad {
namespace {

using namespace detail;
using Rows = std::vector<std::size_t>;

// Each row's position in `labels`, or Levels::missing.
std::vector<std::uint32_t> code(const Column& column, const std::vector<std::string>& labels,
                                const Table& table, std::vector<std::string>& notes) {
  std::unordered_map<std::string, std::uint32_t> known;
  for (std::uint32_t i = 0; i < labels.size(); ++i) known.emplace(label_key(labels[i]), i);
  auto [spellings, codes] = find_levels(column);
  std::vector<std::uint32_t> positions;
  bool noted = false;
  for (const std::string& spelling : spellings) {
    const auto entry = known.find(label_key(spelling));
    positions.push_back(entry == known.end() ? Levels::missing : entry->second);
    if (noted || entry == known.end() || labels[entry->second] == spelling) continue;
    notes.push_back(fmt::format("{}: spellings such as {} and {} in {} are read as one label",
                                table.name, shown(spelling), shown(labels[entry->second]),
                                shown(column.name)));
    noted = true;
  }
  for (std::uint32_t& row : codes) row = row == Levels::missing ? row : positions[row];
  return std::move(codes);
}

// The rows that have a value, but not one with a code.
Rows unknown_rows(const Column& column, const std::vector<std::uint32_t>& codes) {
  Rows rows;
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (codes[row] == Levels::missing && !column.cells[row].is_missing()) rows.push_back(row);
  }
  return rows;
}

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

Tensor encode_features(const Table& table, const Rows& rows, Selection& selection) {
  const std::vector<Feature>& features = selection.schema.features;
  require_one_hot_size(selection.schema, table);
  std::vector<std::vector<std::uint32_t>> codes(features.size());
  for (std::size_t i = 0; i < features.size(); ++i) {
    const Column& column = *selection.features[i];
    if (features[i].categories.empty()) {
      require_numbers(table, column);
      continue;
    }
    codes[i] = code(column, features[i].categories, table, selection.notes);
    const Rows unseen = unknown_rows(column, codes[i]);
    if (unseen.empty()) continue;
    selection.notes.push_back(fmt::format(
        "{}: the category {} was not seen in training; unseen ones are treated as missing ({})",
        table.place(unseen[0], column), shown(column.label(column.cells[unseen[0]])),
        counted(unseen.size(), "row")));
  }

  const std::size_t width = selection.schema.inputs();
  Tensor x = Tensor::empty({rows.size(), width});
  constexpr std::size_t block = 32;  // rows at a time, so that both sides stay in the cache
  for (std::size_t start = 0; start < rows.size(); start += block) {
    double* corner = x.mutable_values<double>().data();
    for (std::size_t i = 0; i < features.size(); corner += features[i++].inputs()) {
      for (std::size_t r = start; r < std::min(start + block, rows.size()); ++r) {
        double* to = corner + r * width;
        if (codes[i].empty()) {
          *to = selection.features[i]->cells[rows[r]].number();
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

Tensor encode_targets(const Table& table, const Rows& rows, Selection& selection) {
  const Columns& targets = selection.targets;
  if (targets.empty()) return Tensor::zeros({0});
  std::vector<double> y;
  if (selection.schema.task == Task::regress) {
    for (const Column* target : targets) {
      if (target->numbers == 0)
        fail(
            "{}: the target {} is text, and regression needs numbers; classify it, as the only "
            "target",
            table.name, shown(target->name));
      require_numbers(table, *target);
    }
    for (const std::size_t row : rows) {
      for (const Column* target : targets) y.push_back(target->cells[row].number());
    }
    return {{rows.size(), targets.size()}, y};
  }
  const Column& target = *targets[0];
  const auto codes = code(target, selection.schema.classes, table, selection.notes);
  if (const Rows unseen = unknown_rows(target, codes); !unseen.empty()) {
    fail("{}: the model has no class {}; correct the label, or train with examples of it",
         table.place(unseen[0], target), shown(target.label(target.cells[unseen[0]])));
  }
  for (const std::size_t row : rows) y.push_back(codes[row]);
  return {{rows.size()}, y};
}

Dataset encode(const Table& table, Selection selection) {
  Rows rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto is_missing = [&](const Column* target) { return target->cells[row].is_missing(); };
    if (std::ranges::none_of(selection.targets, is_missing)) rows.push_back(row);
  }
  if (rows.empty()) fail("{}: no row has its target filled in", table.name);
  if (rows.size() < table.rows()) {
    selection.left_out.push_back(counted(table.rows() - rows.size(), "row") + " without a target");
  }
  if (table.title_lines > 0) selection.left_out.push_back(counted(table.title_lines, "title line"));
  if (table.empty_rows > 0 && selection.targets.empty()) {
    selection.notes.push_back(fmt::format(
        "{}: skipped {} with nothing but empty cells; write NA in one to get a prediction",
        table.name, counted(table.empty_rows, "row")));
  }
  Tensor y = encode_targets(table, rows, selection), x = encode_features(table, rows, selection);
  return {std::move(selection.schema), std::move(x), std::move(y), selection.notes,
          selection.left_out};
}

std::string join_some(std::span<const std::string> items) {
  constexpr std::size_t most = 8;
  if (items.size() <= most) return fmt::format("{}", fmt::join(items, ", "));
  return fmt::format("{}, {} more, {}", join_some(items.first(most - 3)), items.size() - most + 1,
                     join_some(items.last(2)));
}

}  // namespace

Dataset make_dataset(const Table& table, const TableOptions& options) {
  return encode(table, choose_columns(table, options));
}

Dataset read_dataset(const std::filesystem::path& path, const TableOptions& options) {
  return make_dataset(read_table(path), options);
}

Dataset make_dataset(const Table& table, const Schema& schema, Targets targets) {
  return encode(table, match_columns(table, schema, targets));
}

Dataset read_dataset(const std::filesystem::path& path, const Schema& schema, Targets targets) {
  return make_dataset(read_table(path, header_test_for(schema)), schema, targets);
}

Dataset make_dataset(Tensor x, Tensor y, Task task) {
  const Shape &xs = x.shape(), &ys = y.shape();
  if (xs.rank() != 2 || ys.rank() < 1 || ys.rank() > 2 || xs[0] != ys[0] || x.size() == 0 ||
      y.size() == 0 || (task == Task::classify && y.size() != ys[0])) {
    fail(
        "make_dataset: x {} must be [rows, features], and y {} must be [rows] or, for "
        "regression, [rows, targets]",
        xs, ys);
  }
  const std::size_t rows = xs[0], features = xs[1], targets = y.size() / rows;
  x = x.to(f64);
  y = y.to(f64).reshape(task == Task::classify ? Shape{rows} : Shape{rows, targets});
  if (std::ranges::any_of(x.values<double>(), [](double value) { return std::isinf(value); }) ||
      !std::ranges::all_of(y.values<double>(), [](double value) { return std::isfinite(value); })) {
    fail("make_dataset: x and y must be finite; only x may hold NaN, for a missing value");
  }
  Schema schema{.task = task};
  for (std::size_t i = 0; i < features; ++i)
    schema.features.push_back({fmt::format("x{}", i + 1), i});
  for (std::size_t i = 0; i < targets; ++i)
    schema.targets.push_back(targets == 1 ? "y" : fmt::format("y{}", i + 1));
  if (task == Task::classify) {
    Column labels;
    labels.name = "y";
    for (const double value : y.values<double>()) labels.cells.emplace_back(value);
    const Table table{"make_dataset"};
    std::vector<std::string> notes;
    schema.classes = find_categories(table, labels);
    std::ranges::copy(code(labels, schema.classes, table, notes),
                      y.mutable_values<double>().begin());
  }
  return {std::move(schema), std::move(x), std::move(y)};
}

std::string describe(const Dataset& dataset) {
  const Schema& schema = dataset.schema;
  std::string line = fmt::format("{}, {}", counted(dataset.x.shape()[0], "row"),
                                 counted(schema.features.size(), "feature"));
  if (schema.inputs() != schema.features.size())
    line += fmt::format(" ({} inputs after one-hot coding)", schema.inputs());
  std::vector<std::string> targets = schema.targets;
  for (std::string& name : targets) name = shown(name);
  line += fmt::format("; target {}; {}", join_some(targets), to_string(schema.task));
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
