#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <utf8proc.h>

#include <tapegrad/models/kit/tables/numbers.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad::detail {
namespace {

// "-$1,234.5" has the figures "-1,234.5" and the unit "$".
struct Amount {
  std::string figures, unit;
};

std::optional<Amount> split_amount(std::string_view written) {
  const std::string text = normalised(written);
  if (parse_number(text)) return Amount{text, ""};
  const std::size_t first = text.find_first_of("0123456789");
  if (first == text.npos) return {};
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,' ", first), text.size());
  std::string before = text.substr(0, first), after = text.substr(end);
  std::erase(before, ' ');
  const std::string sign(std::erase(before, '-'), '-');
  utf8proc_int32_t symbol = '$';
  const auto length = utf8proc_iterate(reinterpret_cast<const std::uint8_t*>(before.data()),
                                       std::ssize(before), &symbol);
  const bool is_currency =
      length == std::ssize(before) && utf8proc_category(symbol) == UTF8PROC_CATEGORY_SC;
  if ((!before.empty() && !is_currency) || after.size() > 8 ||
      after.find_first_of("0123456789") != after.npos)
    return {};
  return Amount{sign + text.substr(first, text.find_last_not_of(' ', end - 1) + 1 - first),
                before + after};
}

// Any mark but the decimal one has to stand between groups of three digits.
std::optional<double> value_of(std::string figures, char decimal) {
  const char* const separators = decimal == '.' ? ",' " : ".' ";
  std::size_t end = std::min(figures.find(decimal), figures.size());
  const std::size_t first = figures.find_first_of(separators);
  if (first != figures.npos && !could_be_thousands(figures, first)) return {};
  for (std::size_t at; (at = figures.find_last_of(separators)) != figures.npos; end = at) {
    if (at + 4 != end) return {};
    figures.erase(at, 1);
  }
  return parse_number(figures);
}

// A column's cells with one decimal mark, up to the first word that does not fit.
struct Reading {
  std::vector<Cell> cells;
  std::optional<std::string> unit;

  Reading(const Column& column, char decimal) {
    if (column.numbers > 0) unit = "";
    for (Cell cell : column.cells) {
      if (cell.is_word()) {
        const std::optional<Amount> amount = split_amount(column.word(cell));
        const auto value = amount ? value_of(amount->figures, decimal) : std::nullopt;
        if (!value || amount->unit != unit.value_or(amount->unit)) return;
        unit = amount->unit, cell = Cell(*value);
      }
      cells.push_back(cell);
    }
  }
};

// A mark of 0 leaves the choice to the column. False if both marks fit, and give different values.
bool settle(const Table& table, Column& column, char mark) {
  if (column.decimal) mark = column.decimal;
  Reading one(column, mark ? mark : '.');
  Reading other = mark ? one : Reading(column, ',');
  if (one.cells.size() != other.cells.size())
    mark = one.cells.size() > other.cells.size() ? '.' : ',';
  if (one.cells.size() < other.cells.size()) std::swap(one, other);
  const std::size_t stop = one.cells.size();
  if (stop < table.rows()) {
    column.doubt = fmt::format(
        "{}: {} is not a plain, finite number, or not written as the others are; correct it, write "
        "NA, or give the column to --ignore or --categorical{}",
        table.place(stop, column), shown(column.word(column.cells[stop])),
        stop == 0 && !table.has_header ? ". If this line holds names, add --header" : "");
    return true;
  }
  if (const auto at = std::ranges::mismatch(one.cells, other.cells).in1;
      !mark && at != one.cells.end()) {
    const auto row = static_cast<std::size_t>(at - one.cells.begin());
    const std::string_view example = column.word(column.cells[row]);
    column.doubt = fmt::format(
        "{}: the mark in {} could be a decimal mark or could separate thousands; add --decimal "
        "point or --decimal comma",
        table.place(row, column), shown(example));
    return false;
  }
  column.written = std::exchange(column.cells, std::move(one.cells));
  column.numbers += std::exchange(column.words, 0);
  column.unit = *one.unit, column.decimal = mark;
  column.doubt.clear();
  return true;
}

}  // namespace

bool resembles_number(std::string_view text) {
  const std::optional<Amount> amount = split_amount(text);
  return amount && (value_of(amount->figures, '.') || value_of(amount->figures, ','));
}

void read_written_numbers(Table& table, char separator) {
  std::vector<Column*> unclear;
  bool points = false, commas = false;
  for (Column& column : table.columns) {
    if (column.words > 0 && !settle(table, column, 0)) unclear.push_back(&column);
    points |= column.words == 0 && column.decimal == '.';
    commas |= column.words == 0 && column.decimal == ',';
  }
  // Where a column leaves it open, the user decides; else the other columns, or the separator.
  Dialect& dialect = table.dialect;
  if (!dialect.decimal && points != commas) dialect.decimal = points ? '.' : ',';
  if (!dialect.decimal && !commas && separator == ',') dialect.decimal = '.';
  if (!dialect.decimal && !points && dialect.usual_decimal == ',') dialect.decimal = ',';
  for (Column* column : unclear) {
    // Only a spreadsheet writes 1.644 for a whole number, and it uses semicolons or tabs.
    const bool could_group = separator == ';' || (separator == '\t' && column->numbers > 0);
    const bool has_commas = std::ranges::any_of(column->cells, [&](Cell cell) {
      return cell.is_word() && column->word(cell).contains(',');
    });
    if (dialect.decimal)
      settle(table, *column, dialect.decimal);
    else if (!commas && !has_commas && (!could_group || dialect.usual_decimal == '.'))
      settle(table, *column, '.');
  }
}

}  // namespace tapegrad::detail
