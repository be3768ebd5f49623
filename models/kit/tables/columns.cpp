#include <algorithm>
#include <cctype>
#include <set>
#include <unordered_map>

#include <tapegrad/core/support/error.hpp>
#include <tapegrad/models/kit/tables/columns.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad::detail {
namespace {

constexpr std::size_t few = 10;  // so many distinct values are categories in a table of any size

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_named_as_identifier(const Table& table, const Column& column) {
  if (!column.is_named) return table.has_header && column.position == 0;  // an index, from pandas
  const std::string& name = column.name;
  const std::string key = simplified(name);
  if (column.position == 0 && is_among(key, {"", "no", "nr", "sno", "serialno", "index", "row"}))
    return true;
  if (is_among(key, {"id", "idx", "rowid", "rownames", "rownumber", "unnamed0"})) return true;
  if (name.size() < 3 || !key.ends_with("id")) return name.starts_with("id_");
  const auto before = static_cast<unsigned char>(name[name.size() - 3]);  // userId, not ACID
  return !std::isalpha(before) || (std::islower(before) && name[name.size() - 2] == 'I');
}

bool is_named_as_quantity(const std::string& name) {
  std::string word = simplified(name.substr(0, name.find_first_of(" _([0123456789", 1)));
  if (word.ends_with('s')) word.pop_back();
  return is_among(word, {"x", "t", "time", "step", "second", "minute", "hour", "day", "week",
                         "month", "year", "age"});
}

bool mostly_decorated_numbers(const Levels& levels) {
  const auto words = std::ranges::count_if(levels.labels, is_word);
  return words > 0 && 2 * std::ranges::count_if(levels.labels, [](const std::string& label) {
                        return is_word(label) && is_decorated_number(label);
                      }) > words;
}

}  // namespace

bool Levels::seldom_repeat() const {
  return labels.size() * 2 + static_cast<std::size_t>(std::ranges::count(codes, missing)) >
         codes.size();
}

Levels find_levels(const Column& column, std::size_t limit) {
  Levels levels;
  std::unordered_map<std::string_view, std::uint32_t> words;
  std::unordered_map<double, std::uint32_t> numbers;
  for (const Cell cell : column.cells) {
    const auto next = static_cast<std::uint32_t>(levels.labels.size());
    if (next > limit) break;
    std::uint32_t code = Levels::missing;
    if (cell.is_number()) code = numbers.try_emplace(cell.number(), next).first->second;
    if (cell.is_word()) code = words.try_emplace(column.word(cell), next).first->second;
    levels.codes.push_back(code);
    if (code == next) levels.labels.push_back(column.label(cell));
  }
  return levels;
}

std::vector<std::string> find_categories(const Table& table, const Column& column) {
  const auto [spellings, codes] = find_levels(column, max_categories);
  if (spellings.size() > max_categories) {
    fail(
        "{}: {} passes the limit of {} categories; group its values, or leave it out with --ignore",
        table.name, shown(column.name), max_categories);
  }
  if (std::set(spellings.begin(), spellings.end()).size() < spellings.size()) {
    fail("{}: the labels in {} are not UTF-8 and cannot be told apart; save the file as CSV UTF-8",
         table.name, shown(column.name));
  }
  std::vector<std::size_t> counts(spellings.size());
  for (const std::uint32_t code : codes) {
    if (code != Levels::missing) ++counts[code];
  }
  std::unordered_map<std::string, std::size_t> commonest;
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    std::size_t& best = commonest.emplace(label_key(spellings[i]), i).first->second;
    if (counts[i] > counts[best]) best = i;
  }
  std::vector<std::string> labels;
  labels.reserve(commonest.size());
  for (const auto& [key, best] : commonest) labels.push_back(spellings[best]);
  std::ranges::sort(labels, natural_less);
  return labels;
}

bool has_fractions(const Column& column) {
  return std::ranges::any_of(column.cells, [](Cell cell) {
    return cell.is_number() && cell.number() != std::floor(cell.number());
  });
}

void require_numbers(const Table& table, const Column& column) {
  if (column.words > 0) {
    const auto word = std::ranges::find_if(column.cells, &Cell::is_word);
    fail(
        "{}: {} is not a plain, finite number, as this column needs; correct it, write NA, or "
        "leave the column out with --ignore",
        table.place(static_cast<std::size_t>(word - column.cells.begin()), column),
        shown(column.word(*word)));
  }
  if (!column.doubt.empty()) throw Error(column.doubt);
}

bool holds_text(const Table& table, const Column& column) {
  if (column.words > 0) {
    const Cell first = *std::ranges::find_if(column.cells, &Cell::is_word);
    if (column.numbers == 0 && !is_decorated_number(column.word(first))) return true;
    const Levels levels = find_levels(column, 1000);
    const auto distinct_words =
        static_cast<std::size_t>(std::ranges::count_if(levels.labels, is_word));
    if (levels.labels.size() <= few) {  // 2, 4, "more"
      if (column.words > column.numbers) return true;
      if (column.words >= 3 * distinct_words && column.words * 20 >= column.filled() &&
          !has_fractions(column))
        return true;
    } else if (!mostly_decorated_numbers(levels)) {  // ticket codes, of which some are all digits
      if (distinct_words * 2 > levels.labels.size()) return true;
      if (distinct_words > few && column.words * 10 >= column.filled() && !has_fractions(column))
        return true;
    }
  }
  require_numbers(table, column);
  return false;
}

bool is_identifier(const Table& table, const Column& column) {
  if (is_named_as_identifier(table, column) && !has_fractions(column) &&
      (simplified(column.name) == "id" || find_levels(column, 1000).seldom_repeat())) {
    return true;
  }
  if (column.words == 0 || !holds_text(table, column)) return false;
  const Levels levels = find_levels(column, max_categories);
  return levels.labels.size() > few
             ? levels.seldom_repeat()
             : levels.labels.size() == table.rows() && table.rows() > few / 2;
}

bool is_row_number(const Column& column, Task task) {
  if (column.numbers < few / 2 || is_named_as_quantity(column.name)) return false;
  const auto stalls = [](Cell a, Cell b) { return !(a.number() < b.number()); };
  if (std::ranges::adjacent_find(column.cells, stalls) != column.cells.end()) return false;
  const double first = column.cells.front().number(), last = column.cells.back().number();
  const bool has_few_gaps = last - first < 1.1 * static_cast<double>(column.numbers);
  const bool could_leak_class = task == Task::classify && column.position == 0 && first > 0;
  return has_few_gaps && !has_fractions(column) && (first == 0 || first == 1 || could_leak_class);
}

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

std::vector<std::uint32_t> unknown_rows(const Column& column,
                                        const std::vector<std::uint32_t>& codes) {
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < codes.size(); ++row) {
    if (codes[row] == Levels::missing && !column.cells[row].is_missing()) rows.push_back(row);
  }
  return rows;
}

}  // namespace tapegrad::detail
