#include <algorithm>
#include <cmath>
#include <map>

#include <tapegrad/models/kit/tables/layout.hpp>
#include <tapegrad/models/kit/tables/splitter.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad::detail {
namespace {

template <class Test>
std::size_t count(const Record& record, Test test) {
  return static_cast<std::size_t>(std::ranges::count_if(record.cells, test));
}
std::size_t filled(const Record& record) {
  return count(record, [](std::string_view cell) { return !cell.empty(); });
}
std::size_t numbers(const Record& record) {
  return count(record, [](std::string_view cell) { return parse_number(cell).has_value(); });
}

// The first records, as one separator would cut them.
struct Sample {
  Splitter splitter;
  std::vector<Record> records;
  std::size_t width = 0, agreeing = 0;  // the commonest number of cells, and how many have it
  bool has_numbers = false;

  Sample(std::string_view text, char separator) : splitter(text, separator) {
    std::map<std::size_t, std::size_t> votes;
    Record record;
    while (records.size() < 1000 && splitter.next(record)) {
      const std::size_t size = record.cells.size();
      const std::pair vote(++votes[size], size);
      if (vote > std::pair(agreeing, width)) std::tie(agreeing, width) = vote;
      records.push_back(record);
    }
    has_numbers = std::ranges::any_of(
        records, [&](const Record& row) { return row.cells.size() == width && numbers(row) > 0; });
  }
};

// The one that cuts most records alike. On a tie, one that yields numbers; then the earlier one.
char find_separator(std::string_view text) {
  char best = ';';  // for a single column, in which a comma is a decimal mark
  std::pair<std::size_t, bool> best_score;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const Sample sample(text, separator);
    const std::pair score(sample.agreeing, sample.has_numbers);
    if (sample.width > 1 && score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

std::vector<double> numbers_in(const Record& record) {
  std::vector<double> values;
  for (const std::string_view cell : record.cells) {
    if (const auto value = parse_number(cell)) values.push_back(*value);
  }
  return values;
}

// Whether the numbers in the first row are names: 0, 1, 2 as pandas writes, years, wavelengths.
bool numbers_are_names(std::span<const Record> rows, bool beside_names) {
  if (rows.size() < 2) return false;
  const std::vector<double> top = numbers_in(rows[0]), below = numbers_in(rows[1]);
  const auto rises = [](const std::vector<double>& values) {
    return std::ranges::adjacent_find(values, std::greater_equal{}) == values.end();
  };
  if (top.size() >= 10 && rises(top) && !rises(below)) return true;
  const bool counts_up =
      std::ranges::adjacent_find(top, [](double a, double b) { return b != a + 1; }) == top.end();
  if (beside_names) return counts_up && top.size() >= 2;
  const auto has_fraction = [](const Record& row) {
    return std::ranges::any_of(numbers_in(row), [](double x) { return x != std::floor(x); });
  };
  return counts_up && top.size() >= 3 && (top[0] == 0 || top[0] == 1) && rows.size() > 10 &&
         std::ranges::any_of(rows, has_fraction);
}

// A header has words above numbers or, where all is text, words that do not come again below.
bool starts_with_header(std::span<const Record> rows) {
  const Record& top = rows[0];
  std::size_t above_numbers = 0, words = 0, repeated = 0;
  for (std::size_t column = 0; column < top.cells.size(); ++column) {
    if (!is_word(top.cells[column])) continue;
    std::size_t numbers_below = 0, words_below = 0, repeats = 0;
    for (const Record& row : rows.subspan(1)) {
      if (column >= row.cells.size()) break;
      numbers_below += parse_number(row.cells[column]).has_value();
      words_below += is_word(row.cells[column]);
      repeats += row.cells[column] == top.cells[column];
    }
    ++words;
    above_numbers += numbers_below > words_below && repeats * 20 < rows.size() + 20;
    repeated += repeats > 0;
  }
  if (above_numbers > numbers(top)) return true;
  return numbers(top) > 0 ? numbers_are_names(rows, above_numbers > 0) : repeated * 2 < words;
}

}  // namespace

Layout find_layout(std::string_view text, const HeaderTest& header_test) {
  // Whole lines from the first 256 kB, or from 20 times the first line if that is more.
  const std::size_t first_line = std::min(text.find_first_of("\r\n"), text.size());
  text =
      text.substr(0, text.find_first_of("\r\n", std::max<std::size_t>(1 << 18, 20 * first_line)));
  Layout layout{.separator = find_separator(text)};
  const Sample sample(text, layout.separator);
  const std::span<const Record> records = sample.records;
  if (records.empty()) return layout;

  // A title is narrower than the table, or leaves most of its cells empty.
  std::size_t fullest = 0;
  for (const Record& record : records) {
    if (record.cells.size() == sample.width) fullest = std::max(fullest, filled(record));
  }
  const auto is_row = [&](const Record& record) {
    return filled(record) == fullest ||
           (record.cells.size() == sample.width && filled(record) * 2 > fullest);
  };
  const auto known_header = [&](const Record& record) {
    return header_test ? header_test(record.cells) : std::nullopt;
  };
  const auto is_prose = [&](const Record& record) {
    return count(record, is_word) >= std::max<std::size_t>(1, numbers(record)) &&
           known_header(record) != false;
  };
  const auto is_header = [&](std::span<const Record> rows) {
    return known_header(rows[0]).value_or(starts_with_header(rows));
  };
  auto first = std::ranges::find_if(records, is_row);
  layout.has_header =
      std::all_of(records.begin(), first, is_prose) && is_header({first, records.end()});
  if (!layout.has_header) {  // then a line is more likely a damaged row or header than a title
    first = std::find_if_not(records.begin(), first, [&](const Record& record) {
      return is_prose(record) &&
             (filled(record) == 1 || layout.separator == ' ' || record.cells[0].starts_with('#'));
    });
    layout.has_header = is_header({first, records.end()});
  }
  layout.title_records = static_cast<std::size_t>(first - records.begin());
  return layout;
}

}  // namespace tapegrad::detail
