#include <algorithm>
#include <cmath>
#include <map>

#include <tapegrad/core/support/error.hpp>
#include <tapegrad/models/kit/tables/layout.hpp>
#include <tapegrad/models/kit/tables/numbers.hpp>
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

bool is_comment(const Record& record) { return record.cells[0].starts_with('#'); }

// The first records, as one separator would cut them.
struct Sample {
  Splitter splitter;
  std::vector<Record> records;
  std::size_t width = 0, agreeing = 0;  // the commonest number of cells, and how many have it
  bool has_numbers = false;

  Sample(std::string_view text, char separator) : splitter(text, separator) {
    std::map<std::size_t, std::size_t> votes;
    Record record;
    bool in_comments = true;
    while (records.size() < 1000 && splitter.next(record)) {
      const std::size_t size = record.cells.size();
      // Comments on top have no vote, unless there is nothing else.
      if (in_comments && !is_comment(record) && records.size() > 1) votes = {}, agreeing = 0;
      in_comments &= is_comment(record);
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
    // Blanks also stand inside cells and titles, so they have to do clearly better.
    const std::pair score(sample.agreeing * (separator == ' ' && best != '\t' ? 3 : 4),
                          sample.has_numbers);
    if (sample.width > 1 && score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

// Whether a row's numbers run as names do: 0, 1, 2 as pandas writes, years, wavelengths.
bool runs_like_names(const Record& record) {
  std::vector<double> steps;
  std::optional<double> last;
  for (const std::string_view cell : record.cells) {
    const auto value = parse_number(cell);
    if (value && last) steps.push_back(*value - *last);
    if (value) last = value;
  }
  if (steps.empty()) return false;
  const auto [low, high] = std::ranges::minmax(steps);
  return low * high > 0 && (steps.size() >= 9 || (low == high && (steps.size() > 1 || low == 1)));
}

// A header's cells are unlike those below them. Nothing if the signs disagree.
std::optional<bool> starts_with_header(std::span<const Record> rows) {
  const Record& top = rows[0];
  const bool can_compare = rows.size() > 10;
  std::size_t words = 0, above_numbers = 0, repeated = 0, far_out = 0, above_fractions = 0;
  for (std::size_t column = 0; column < top.cells.size(); ++column) {
    const std::string_view cell = top.cells[column];
    std::size_t numbers_below = 0, words_below = 0, fractions = 0, repeats = 0;
    double low = HUGE_VAL, high = -HUGE_VAL;
    for (const Record& row : rows.subspan(1)) {
      if (column >= row.cells.size()) break;
      const auto value = parse_number(row.cells[column]);
      if (value) low = std::min(low, *value), high = std::max(high, *value);
      fractions += value && *value != std::floor(*value);
      if (!means_missing(row.cells[column]))
        ++(value || resembles_number(row.cells[column]) ? numbers_below : words_below);
      repeats += row.cells[column] == cell;
    }
    if (const auto value = parse_number(cell)) {
      far_out += low < high && std::max(low - *value, *value - high) > high - low;
      above_fractions += *value == std::floor(*value) && 2 * fractions > rows.size();
    } else if (!means_missing(cell) && (!resembles_number(cell) || numbers_below <= words_below)) {
      ++words;
      above_numbers += numbers_below > words_below && repeats * 20 < rows.size() + 20;
      repeated += repeats > 0;
    }
  }
  const std::size_t count = numbers(top);
  if (above_numbers > count) return true;
  if (count == 0) return repeated * 2 < words;
  const auto runs = static_cast<std::size_t>(std::ranges::count_if(rows, runs_like_names));
  const bool in_a_run = runs_like_names(top) && (runs == 1 || runs * 10 < rows.size());
  const bool stands_out = can_compare && 2 * far_out > count;
  if (in_a_run && (above_numbers > 0 || stands_out)) return true;
  const bool in_a_long_run = in_a_run && can_compare && count >= 3;
  if (in_a_long_run && 2 * above_fractions > (top.cells[0] == "0" ? 0 : count)) return true;
  if (stands_out || (in_a_long_run && (count >= 4 || above_fractions > 0))) return std::nullopt;
  return false;
}

}  // namespace

Layout find_layout(std::string_view text, const std::string& name, const HeaderTest& header_test,
                   std::optional<bool> has_header) {
  // Whole lines from the first 256 kB, or from 20 times the first line if that is more.
  const std::size_t first_line = std::min(text.find_first_of("\r\n"), text.size());
  text =
      text.substr(0, text.find_first_of("\r\n", std::max<std::size_t>(1 << 18, 20 * first_line)));
  Layout layout{.separator = find_separator(text)};
  // Under the name of a model's only feature, a blank is part of a cell: 2024-03-01 06:00.
  Splitter whole_lines(text, ';');
  if (Record top; header_test && whole_lines.next(top) && header_test(top.cells) == true)
    layout.separator = ';';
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
    return (is_comment(record) ||
            count(record, is_word) >= std::max<std::size_t>(1, numbers(record))) &&
           known_header(record) != false;
  };
  const auto is_header = [&](std::span<const Record> rows) {
    for (const auto verdict : {has_header, known_header(rows[0]), starts_with_header(rows)}) {
      if (verdict) return *verdict;
    }
    if (header_test) return false;  // it would have known its names
    fail(
        "{}, line {}: cannot tell whether these numbers are names or a row; add --header or "
        "--no-header",
        name, rows[0].line);
  };
  // A comment may happen to be as wide as the table, but then the header follows it.
  auto first = std::ranges::find_if(records, is_row);
  if (const auto below = std::find_if_not(first, records.end(), is_comment);
      below != first && below != records.end() &&
      starts_with_header({below, records.end()}) == true)
    first = below;
  layout.has_header =
      std::all_of(records.begin(), first, is_prose) && is_header({first, records.end()});
  if (!layout.has_header) {  // then a line is more likely a damaged row or header than a title
    first = std::find_if_not(records.begin(), first, [&](const Record& record) {
      return is_prose(record) &&
             (filled(record) == 1 || layout.separator == ' ' || is_comment(record));
    });
    layout.has_header = is_header({first, records.end()});
  }
  layout.title_records = static_cast<std::size_t>(first - records.begin());
  return layout;
}

}  // namespace tapegrad::detail
