#include <algorithm>
#include <cctype>
#include <numeric>
#include <unordered_map>
#include <utility>

#include <tapegrad/core/support/error.hpp>
#include <tapegrad/models/kit/tables/columns.hpp>
#include <tapegrad/models/kit/tables/numbers.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad::detail {
namespace {

constexpr std::size_t few = 10;  // so many distinct values are categories in a table of any size

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

bool has_name_of_identifier(const Table& table, const Column& column) {
  if (!column.is_named) return table.has_header && column.position == 0;  // an index, from pandas
  const std::string& name = column.name;
  const std::string key = simplified(name);
  if (is_among(key, {"id", "idx", "rowid", "rownames", "rownumber", "unnamed0"})) return true;
  if (is_among(key, {"", "no", "nr", "sno", "serialno", "index", "row", "obs"}))
    return column.position == 0 || is_counter(column);
  if (name.size() < 3 || !key.ends_with("id")) return name.starts_with("id_");
  const auto before = static_cast<unsigned char>(name[name.size() - 3]);  // userId, not ACID
  return !std::isalpha(before) || (std::islower(before) && name[name.size() - 2] == 'I');
}

void require_utf8(const Table& table, const Column& column, const Levels& levels,
                  std::size_t code) {
  if (valid_utf8(levels.labels[code]) == levels.labels[code]) return;
  fail("{}: {} is not UTF-8; name the file's encoding, as in --encoding windows-1252",
       table.place(std::ranges::find(levels.codes, code) - levels.codes.begin(), column),
       shown(levels.labels[code]));
}

}  // namespace

bool Levels::seldom_repeat() const {
  return labels.size() * 2 > std::reduce(counts.begin(), counts.end());
}

Levels find_levels(const Column& column, std::size_t limit, bool markers) {
  Levels levels;
  std::unordered_map<std::string_view, std::uint32_t> words;
  std::unordered_map<double, std::uint32_t> numbers;
  for (const Cell cell : column.as_written()) {
    const auto next = static_cast<std::uint32_t>(levels.labels.size());
    if (next > limit) break;
    std::uint32_t code = Levels::missing;
    if (cell.is_number())
      code = numbers.try_emplace(cell.number(), next).first->second;
    else if (markers ? cell != Cell() : cell.is_word())
      code = words.try_emplace(column.word(cell), next).first->second;
    levels.codes.push_back(code);
    if (code == next) levels.labels.push_back(column.label(cell)), levels.counts.push_back(0);
    if (code != Levels::missing) ++levels.counts[code];
  }
  return levels;
}

std::vector<std::string> find_categories(const Table& table, const Column& column, bool markers) {
  const Levels levels = find_levels(column, max_categories, markers);
  const auto& [spellings, counts, codes] = levels;
  if (spellings.size() > max_categories) {
    fail(
        "{}: {} passes the limit of {} categories; group its values, or leave it out with --ignore",
        table.name, shown(column.name), max_categories);
  }
  std::unordered_map<std::string, std::size_t> commonest;
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    require_utf8(table, column, levels, i);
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

void require_numbers(const Column& column) {
  if (column.words > 0) throw Error(column.doubt);
}

bool holds_text(const Column& column) {
  if (column.words == 0) return false;
  const Levels levels = find_levels(column, 1000);
  const bool has_few = levels.labels.size() <= few;
  std::size_t rows = 0, word_rows = 0, words = 0;
  for (std::size_t i = 0; i < levels.labels.size(); ++i) {
    rows += levels.counts[i];
    if (has_few ? is_word(levels.labels[i]) : !resembles_number(levels.labels[i]))
      word_rows += levels.counts[i], ++words;
  }
  // Whole numbers may be labels among labels: 2, 4 and "more"; or ticket codes.
  const bool are_labels = has_few ? word_rows >= 3 * words && word_rows * 20 >= rows
                                  : words > few && word_rows * 10 >= rows;
  // Among many fractions, even more words are numbers in a form of their own, such as (0.25).
  const bool are_fractions = 4 * column.numbers > column.filled() && has_fractions(column);
  if (has_few ? 2 * word_rows > rows : 2 * words > levels.labels.size() && !are_fractions)
    return true;
  if (!are_labels || has_fractions(column)) require_numbers(column);
  return true;
}

bool is_named_identifier(const Table& table, const Column& column) {
  return has_name_of_identifier(table, column) && !has_fractions(column) &&
         (simplified(column.name) == "id" || find_levels(column, 1000).seldom_repeat());
}

bool names_each_row(const Column& column) {
  const Levels levels = find_levels(column, max_categories);
  const std::size_t count = levels.labels.size();
  return count > few ? levels.seldom_repeat() : count == column.cells.size() && count > few / 2;
}

bool is_counter(const Column& column) {
  const auto stalls = [](Cell a, Cell b) { return !(a.number() < b.number()); };
  return column.numbers >= few / 2 &&
         std::ranges::adjacent_find(column.cells, stalls) == column.cells.end() &&
         column.cells.back().number() - column.cells[0].number() <
             1.1 * static_cast<double>(column.numbers) &&
         !has_fractions(column);
}

std::vector<std::uint32_t> code(const Column& column, const std::vector<std::string>& labels,
                                const Table& table, std::vector<std::string>& notes,
                                bool normalises) {
  std::unordered_map<std::string, std::uint32_t> exact, loose;
  for (std::uint32_t i = 0; i < labels.size(); ++i)
    exact.emplace(labels[i], i), loose.emplace(label_key(labels[i], normalises), i);
  Levels levels = find_levels(column, SIZE_MAX, true);
  std::vector<std::uint32_t> positions;
  bool noted = false;
  for (const std::string& spelling : levels.labels) {
    std::uint32_t& position = positions.emplace_back(Levels::missing);
    if (const auto same = exact.find(valid_utf8(spelling)); same != exact.end()) {
      position = same->second;
    } else if (const auto alike = loose.find(label_key(spelling, normalises));
               alike == loose.end()) {
      if (normalises) require_utf8(table, column, levels, positions.size() - 1);
    } else if (!means_missing(spelling)) {
      position = alike->second;
      if (parse_number(spelling) || std::exchange(noted, true)) continue;
      notes.push_back(fmt::format("{}: spellings such as {} and {} in {} are read as one label",
                                  table.name, shown(spelling), shown(labels[position]),
                                  shown(column.name)));
    }
  }
  for (std::uint32_t& row : levels.codes) row = row == Levels::missing ? row : positions[row];
  return std::move(levels.codes);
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
