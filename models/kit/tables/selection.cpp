#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include <tapegrad/models/kit/tables/columns.hpp>
#include <tapegrad/models/kit/tables/dates.hpp>
#include <tapegrad/models/kit/tables/selection.hpp>
#include <tapegrad/models/kit/tables/splitter.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad::detail {
namespace {

// Finds a column by its exact name or else, if only one fits, whatever the case and punctuation.
class Names {
 public:
  explicit Names(const Table& table) {
    for (const Column& column : table.columns) {
      exact_[column.name] = &column;
      const auto [entry, is_new] = loose_.emplace(simplified(column.name), &column);
      if (!is_new || !is_word(entry->first)) entry->second = nullptr;
    }
  }
  const Column* find(const std::string& name) const {
    if (const auto entry = exact_.find(name); entry != exact_.end()) return entry->second;
    const auto entry = loose_.find(simplified(name));
    return entry == loose_.end() ? nullptr : entry->second;
  }

 private:
  std::map<std::string, const Column*> exact_, loose_;
};

bool has(const Columns& columns, const Column& column) {
  return std::ranges::contains(columns, &column);
}

std::string list_columns(const Table& table) {
  if (!table.has_header)
    return fmt::format("it has {} and no header", counted(table.width(), "column"));
  std::string list = "its columns are";
  for (std::size_t i = 0; i < std::min<std::size_t>(table.width(), 20); ++i) {
    list += (i > 0 ? ", " : " ") + shown(table.columns[i].name);
  }
  return table.width() > 20 ? list + ", ..." : list;
}

// "a,b" or "3,4". A name may hold commas itself, so the longest one that fits is taken.
Columns listed_columns(const Table& table, std::string list, const char* flag) {
  Columns found;
  const Names names(table);
  for (list = valid_utf8(list); !list.empty();) {
    std::size_t end = list.size();
    const Column* column = nullptr;
    while (!(column = names.find(list.substr(0, end))) && end > list.find(','))
      end = list.rfind(',', end - 1);
    const std::string item = list.substr(0, end);
    const double number =
        parse_number(item.substr(std::min(item.find_first_not_of(' '), end))).value_or(0);
    if (!column && number >= 1 && number <= double(table.width()) && number == std::floor(number)) {
      column = &table.columns[static_cast<std::size_t>(number) - 1];
    }
    if (!column) {
      fail("{} {}: {} has no such column; {}. Give a name, or a number from 1", flag, shown(item),
           table.name, list_columns(table));
    }
    if (!has(found, *column)) found.push_back(column);
    list.erase(0, end + 1);
  }
  return found;
}

const Column& default_target(const Table& table, const Columns& ignored) {
  for (std::size_t i = table.width(); i-- > 0;) {
    const Column& column = table.columns[i];
    if (has(ignored, column)) continue;
    if (is_named_identifier(table, column) ? find_levels(column, max_categories).seldom_repeat()
                                           : holds_text(column) && names_each_row(column)) {
      fail("{}: the last column, {}, looks like an identifier; name the target with --target ({})",
           table.name, shown(column.name), list_columns(table));
    }
    return column;
  }
  fail("{}: --ignore leaves no column", table.name);
}

void require_no_totals(const Table& table) {
  const Column& first = table.columns[0];
  const auto says_total = [&](Cell cell) {
    const std::string word = cell.is_word() ? simplified(first.word(cell)) : "";
    return word == "total" || word == "totals" || word == "grandtotal";
  };
  if (table.rows() > 2 && says_total(first.cells.back()) &&
      std::ranges::count_if(first.cells, says_total) == 1) {
    fail("{}: a row of totals is not an example; remove it", table.place(table.rows() - 1, first));
  }
}

Task choose_task(const Columns& targets, std::optional<Task> asked) {
  if (targets.size() > 1 && asked == Task::classify) {
    fail("--target names {} columns, but classification takes one", targets.size());
  }
  if (targets.size() > 1 || asked == Task::regress) return Task::regress;
  const Column& target = *targets[0];
  if (holds_text(target) || asked) return Task::classify;
  const bool few = find_levels(target, most_guessed_classes).labels.size() <= most_guessed_classes;
  return few && !has_fractions(target) ? Task::classify : Task::regress;
}

// Among text, NA may be North America. It is missing only if the table's numbers use it so too.
bool markers_are_classes(const Table& table, const Column& target, Selection& chosen) {
  const auto marker = std::ranges::find_if(
      target.cells, [](Cell cell) { return cell.is_missing() && cell != Cell(); });
  if (target.words == 0 || marker == target.cells.end()) return false;
  const bool is_class = std::ranges::none_of(table.columns, [&](const Column& column) {
    return column.words == 0 && std::ranges::any_of(column.cells, [&](Cell cell) {
             return cell.is_missing() && column.word(cell) == target.word(*marker);
           });
  });
  chosen.notes.push_back(fmt::format("{}: {} in {} is {}", table.name, shown(target.word(*marker)),
                                     shown(target.name),
                                     is_class ? "a class; if it means unknown, empty those cells"
                                              : "missing, as it is among the numbers; if it is a "
                                                "class, add the column to --categorical"));
  return is_class;
}

void choose_targets(const Table& table, const TableOptions& options, const Columns& ignored,
                    const Columns& categorical, Selection& chosen) {
  chosen.targets = listed_columns(table, options.target, "--target");
  if (chosen.targets.empty()) chosen.targets = {&default_target(table, ignored)};
  Schema& schema = chosen.schema;
  for (const Column* target : chosen.targets) {
    if (has(ignored, *target))
      fail("{} is in both --target and --ignore or --weights", shown(target->name));
    if (target->filled() == 0) {
      fail("{}: the target, {}, is empty; name another with --target", table.name,
           shown(target->name));
    }
    schema.targets.push_back(target->name);
    schema.target_positions.push_back(target->position);
  }
  const Column& first = *chosen.targets[0];
  const bool is_categorical = has(categorical, first);
  if (is_categorical && (options.window > 0 || options.task == Task::regress))
    fail("{} cannot be both --categorical and the target of a regression", shown(first.name));
  schema.task = options.window > 0 ? Task::regress
                : is_categorical && chosen.targets.size() == 1
                    ? Task::classify
                    : choose_task(chosen.targets, options.task);
  if (schema.task == Task::regress) return;
  schema.classes =
      find_categories(table, first, is_categorical || markers_are_classes(table, first, chosen));
  if (schema.classes.size() < 2) {
    fail(
        "{}: the target, {}, is always {}, so there is nothing to learn; name another with "
        "--target",
        table.name, shown(schema.targets[0]), shown(schema.classes[0]));
  }
}

// Whether each class stands in one block of rows, or nearly, so that a row's number gives it away.
bool has_sorted_classes(const Selection& chosen) {
  if (chosen.schema.task != Task::classify) return false;
  std::vector<std::uint32_t> codes = find_levels(*chosen.targets[0]).codes;
  std::erase(codes, Levels::missing);
  const std::size_t blocks = std::unique(codes.begin(), codes.end()) - codes.begin();
  return blocks <= 2 * chosen.schema.classes.size() && 4 * blocks <= codes.size();
}

// Nothing for text that only names the rows, unless the user wants it.
std::optional<Feature> feature_of(const Table& table, const Column& column, bool is_categorical,
                                  bool is_wanted) {
  Feature feature{
      .name = column.name, .position = column.position, .has_gaps = column.filled() < table.rows()};
  if (const auto dates = is_categorical ? std::nullopt : read_dates(table, column)) {
    feature.date_format = dates->format;
    feature.periods = periods_in(dates->seconds);
  } else if (is_categorical || holds_text(column)) {
    if (!is_wanted && names_each_row(column)) return {};
    feature.categories = find_categories(table, column);
  } else {
    feature.unit = column.unit;
  }
  return feature;
}

void match_by_name(const Table& table, Targets targets, Selection& matched) {
  const Names names(table);
  std::set<const Column*> taken;
  const auto find = [&](const std::string& name) {
    const Column* column = names.find(name);
    if (column && taken.insert(column).second) return column;
    fail("{} has no column {}, which the model needs; {}", table.name, shown(name),
         list_columns(table));
  };
  for (const Feature& feature : matched.schema.features)
    matched.features.push_back(find(feature.name));
  if (targets == Targets::ignored) return;
  for (const std::string& name : matched.schema.targets) matched.targets.push_back(find(name));
}

// The table may be the training table's twin, or lack its targets, its unused columns, or both.
void match_by_position(const Table& table, Targets targets, Selection& matched) {
  const Schema& schema = matched.schema;
  enum Role { unused, feature, target };
  std::vector<Role> roles(schema.columns, unused);
  std::vector<std::size_t> positions;  // of the features, then of the targets
  positions.reserve(schema.features.size() + schema.targets.size());
  for (const Feature& each : schema.features) positions.push_back(each.position);
  positions.append_range(schema.target_positions);
  if (schema.columns == 0) {
    positions.resize(schema.features.size() + schema.targets.size());
    std::ranges::iota(positions, 0);
    roles.resize(positions.size());
  }
  for (std::size_t i = 0; i < positions.size(); ++i)
    roles.at(positions[i]) = i < schema.features.size() ? feature : target;

  for (const std::size_t width : {table.columns.size(), table.width(), table.width() + 1}) {
    for (const auto& [with_unused, with_targets] :
         {std::pair(true, true), {true, false}, {false, true}, {false, false}}) {
      if (width > table.columns.size() || (!with_targets && targets == Targets::required)) continue;
      std::vector<std::size_t> column_at;
      std::size_t count = 0;
      bool skips_fractions = false;
      for (const Role role : roles) {
        column_at.push_back(count);
        if (role == unused && with_unused && count < width)
          skips_fractions |= has_fractions(table.columns[count]);
        count += role == feature || (role == target ? with_targets : with_unused);
      }
      if (count != width) continue;
      if (!with_targets && width == positions.size() && skips_fractions) {
        fail(
            "{}: cannot tell whether it lacks the target or a column that the model does not use; "
            "give it all {} columns, or only the features",
            table.name, roles.size());
      }
      for (std::size_t i = 0; i < positions.size(); ++i) {
        const bool is_feature = i < schema.features.size();
        if (!is_feature && targets == Targets::ignored) break;
        (is_feature ? matched.features : matched.targets)
            .push_back(&table.columns[column_at[positions[i]]]);
      }
      if (table.has_header != schema.has_header) {
        matched.notes.push_back(
            fmt::format("columns were matched by position, because {} has no header",
                        table.has_header ? "the training table" : table.name));
      }
      return;
    }
  }
  fail("{} has {}, but the model was trained on a table of {} ({} and {}){}", table.name,
       counted(table.width(), "column"), roles.size(), counted(schema.features.size(), "feature"),
       counted(schema.targets.size(), "target"),
       targets == Targets::required ? "; the target is needed here" : "");
}

}  // namespace

Selection choose_columns(const Table& table, const TableOptions& options) {
  if (table.width() < 2 && options.window == 0 && options.task != Task::unsupervised) {
    fail(
        "{} has one column, but needs features and a target, with commas, semicolons, tabs or "
        "spaces between them",
        table.name);
  }
  require_no_totals(table);
  Selection chosen{{.has_header = table.has_header,
                    .columns = table.width(),
                    .has_decimal_commas = table.dialect.decimal == ','}};
  const Columns kept = listed_columns(table, options.keep, "--keep"),
                categorical = listed_columns(table, options.categorical, "--categorical");
  Columns ignored = listed_columns(table, options.ignore, "--ignore");
  for (const Column* column : listed_columns(table, options.weights, "--weights")) {
    if (chosen.weights) fail("--weights names several columns, but takes one");
    chosen.schema.weights = ignored.emplace_back(chosen.weights = column)->name;
  }
  chosen.schema.task = Task::unsupervised;
  if (options.task != Task::unsupervised)
    choose_targets(table, options, ignored, categorical, chosen);
  if ((chosen.schema.window = options.window) > 0) {
    if (options.window > max_columns / chosen.targets.size())
      fail("a window of {} passes the limit of {} numbers in one example; use a shorter --window",
           options.window, max_columns);
    chosen.schema.shape = {options.window, chosen.targets.size()};
    chosen.schema.target_positions.clear();
    chosen.features = std::exchange(chosen.targets, {});
    for (const Column* column : chosen.features)
      chosen.schema.features.push_back({column->name, column->position, {}, column->unit});
    return chosen;
  }
  const auto leave_out = [&](const Column& column, const char* reason) {
    chosen.left_out.push_back(fmt::format("{} ({})", shown(column.name), reason));
  };
  for (const Column& column : std::span(table.columns).first(table.width())) {
    if (has(chosen.targets, column)) continue;
    const bool is_wanted = has(kept, column) || has(categorical, column);
    if (is_wanted && has(ignored, column))
      fail("{} is both asked for and left out; name it once", shown(column.name));
    const bool is_alone = table.width() == chosen.targets.size() + ignored.size() + 1;
    const bool counts = !is_wanted && !is_alone && is_counter(column);
    if (has(ignored, column)) {
      leave_out(column, &column == chosen.weights ? "the weights" : "ignored");
    } else if (column.filled() == 0) {
      leave_out(column, "empty");
    } else if (counts && !column.is_named && std::abs(column.cells[0].number() - 0.5) < 1) {
      leave_out(column, "row numbers");
    } else if (!is_wanted && is_named_identifier(table, column)) {
      leave_out(column, "an identifier");
    } else if (counts && has_sorted_classes(chosen)) {
      fail(
          "{0}: {1} counts the rows, which are sorted by class, so it would give the class away; "
          "add --ignore {2}, or --keep {2} if it is a measurement",
          table.name, shown(column.name), column.position + 1);
    } else if (auto feature = feature_of(table, column, has(categorical, column), is_wanted)) {
      chosen.features.push_back(&column);
      chosen.schema.features.push_back(std::move(*feature));
    } else {
      leave_out(column, "an identifier, or text that seldom repeats");
    }
  }
  if (chosen.features.empty()) {
    fail("{} has no feature to learn from{}{}", table.name,
         chosen.left_out.empty() ? "" : "; left out: ",
         fmt::to_string(fmt::join(chosen.left_out, ", ")));
  }
  return chosen;
}

Selection match_columns(const Table& table, const Schema& schema, Targets targets) {
  require_no_totals(table);
  Selection matched{schema};
  const Names names(table);
  const auto is_there = [&](const Feature& feature) { return names.find(feature.name); };
  const bool by_name =
      table.has_header && (schema.has_header || std::ranges::all_of(schema.features, is_there));
  if (schema.window > 0) matched.schema.targets.clear();  // they are the features
  (by_name ? match_by_name : match_by_position)(table, targets, matched);
  matched.schema.targets = schema.targets;
  if (!schema.weights.empty() && targets == Targets::required)
    matched.weights = names.find(schema.weights);
  return matched;
}

HeaderTest header_test_for(const Schema& schema) {
  return [&schema](std::span<const std::string_view> row) -> std::optional<bool> {
    std::set<std::string, std::less<>> cells;
    for (const std::string_view cell : row) cells.insert(valid_utf8(cell));
    const auto in_row = [&](const std::string& text) { return cells.contains(text); };
    const auto word_in_row = [&](const std::string& text) { return in_row(text) && is_word(text); };
    if (std::ranges::all_of(schema.features, in_row, &Feature::name)) return true;
    if (std::ranges::any_of(schema.features, word_in_row, &Feature::name)) return std::nullopt;
    for (const Feature& feature : schema.features) {
      if (std::ranges::any_of(feature.categories, word_in_row)) return false;
    }
    return std::nullopt;
  };
}

}  // namespace tapegrad::detail
