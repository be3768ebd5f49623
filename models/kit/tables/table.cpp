#include <algorithm>
#include <unordered_map>

#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/core/support/error.hpp>
#include <tapegrad/models/kit/tables/splitter.hpp>
#include <tapegrad/models/kit/tables/table.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad {
namespace {

using namespace detail;

// What one column shows of a point or of a comma inside its numbers.
struct Mark {
  std::string example;
  std::size_t row = 0;
  bool is_decimal = false;  // seen where it cannot separate thousands

  bool seen() const { return !example.empty(); }
  void observe(char mark, std::string_view number, std::size_t at_row) {
    if (is_decimal || std::ranges::find(number, mark) == number.end()) return;
    if (!seen()) example = number, row = at_row;
    if (number[0] == '-' || number[0] == '+') number.remove_prefix(1);
    const std::size_t at = number.find(mark);
    is_decimal = at == 0 || at > 3 || number[0] == '0' || number.size() != at + 4;
  }
};

// 1,234 and 1.234 are decimals only if the rest of the table does not say otherwise.
void judge_marks(Table& table, const std::vector<Mark>& points, const std::vector<Mark>& commas) {
  const bool decimal_points = std::ranges::any_of(points, &Mark::is_decimal);
  const bool decimal_commas = std::ranges::any_of(commas, &Mark::is_decimal);
  for (Column& column : table.columns) {
    const Mark &point = points[column.position], &comma = commas[column.position];
    const Mark* unclear = nullptr;
    if (point.seen() && !point.is_decimal && decimal_commas) unclear = &point;
    if (comma.seen() && !comma.is_decimal && (decimal_points || !decimal_commas)) unclear = &comma;
    if (point.seen() && comma.seen()) unclear = point.row > comma.row ? &point : &comma;
    if (!unclear) continue;
    column.doubt = fmt::format(
        "{}: the mark in {} could be a decimal mark or a separator; write all numbers with a "
        "decimal point and no thousands separators",
        table.place(unclear->row, column), shown(unclear->example));
  }
}

void add_columns(Table& table, const Record& first) {
  if (first.cells.size() > max_columns) {
    fail("{}, line {}: the table passes the limit of {} columns", table.name, first.line,
         max_columns);
  }
  std::unordered_map<std::string, std::size_t> seen;
  for (const std::string_view cell : first.cells) {
    Column& column = table.columns.emplace_back();
    column.position = table.columns.size() - 1;
    column.is_named = table.has_header && !cell.empty();
    column.name =
        column.is_named ? valid_utf8(cell) : fmt::format("column {}", column.position + 1);
    // A repeat is "x.1", "x.2": the same wherever the other columns stand.
    while (const std::size_t repeats = seen[column.name]++)
      column.name += fmt::format(".{}", repeats);
  }
}

void require_closed_quotes(const Table& table, const Record& record) {
  if (!record.open_quote) return;
  fail("{}, line {}, column {}: this quote is never closed; close it or remove it", table.name,
       record.line, record.open_quote);
}

// Only empty cells may be added to a row, and only those under no name may be left off.
void require_width(const Table& table, const Record& record, std::size_t needed) {
  const std::size_t size = record.cells.size(), width = table.columns.size();
  std::size_t used = size;
  while (used > width && record.cells[used - 1].empty()) --used;
  if (size >= needed && used <= width) return;
  fail("{}, line {}, column {}: this row has {} where the first has {}; look for a {}", table.name,
       record.line, std::min(size, width) + 1, counted(size, "cell"), width,
       size < width ? "lost cell or separator" : "stray separator, or put quotes around text");
}

// A last column with no name and few values holds cells that were pushed out of their place.
void require_no_overflow(const Table& table) {
  const Column& last = table.columns[table.width() - 1];
  if (last.is_named || last.filled() * (table.has_header ? 1 : 4) >= table.rows()) return;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t i = table.width(); i-- > 0;) {
      const Column& column = table.columns[i];
      if (column.is_named || (i < last.position && column.filled() * 4 >= table.rows())) break;
      if (column.cells[row].is_missing()) continue;
      fail(
          "{}: a value lies beyond the table's last column, so this row's cells seem shifted; "
          "move them back, or name the column in a header",
          table.place(row, column));
    }
  }
}

}  // namespace

std::string Column::label(Cell cell) const {
  return cell.is_word() ? valid_utf8(word(cell)) : fmt::format("{}", cell.number() + 0.0);  // no -0
}

Cell Column::push_back(std::string_view text) {
  Cell cell;
  if (const auto number = parse_number(text)) {
    cell = Cell(*number);
    ++numbers;
  } else if (!means_missing(text)) {
    cell.bits_ += spellings_.size();
    spellings_.append(text) += '\0';
    ++words;
  }
  return cells.emplace_back(cell);
}

std::size_t Table::width() const {
  std::size_t width = columns.size();
  while (width > 1 && !columns[width - 1].is_named && columns[width - 1].filled() == 0) --width;
  return width;
}

std::string Table::place(std::size_t row, const Column& column) const {
  return fmt::format("{}, line {}, column {}{}", name, lines[row], column.position + 1,
                     column.is_named ? " (" + shown(column.name) + ")" : "");
}

Table parse_table(std::string_view text, std::string name, const HeaderTest& header_test) {
  if (text.find('\0') != text.npos) {
    fail("{} is not UTF-8 text (a workbook, an archive or UTF-16?); save it as CSV UTF-8", name);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const Layout layout = find_layout(text, header_test);
  Table table{std::move(name), {}, {}, layout.has_header, layout.title_records};
  Splitter splitter(text, layout.separator);
  Record record;
  bool more = splitter.next(record);
  for (std::size_t i = 0; more && i < layout.title_records; ++i) {
    require_closed_quotes(table, record);
    more = splitter.next(record);
  }
  if (!more) fail("{} is empty; a table needs at least one row", table.name);
  require_closed_quotes(table, record);
  add_columns(table, record);

  // Empty cells at the end of a header need not be repeated below, within reason.
  const std::size_t width = table.columns.size();
  const std::size_t needed = table.has_header ? std::max(table.width(), width / 2) : width;
  const auto line_ends = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  for (Column& column : table.columns)
    column.cells.reserve(std::min(line_ends, text.size() / width) + 1);
  std::vector<Mark> points(width), commas(width);
  for (more = !table.has_header || splitter.next(record); more; more = splitter.next(record)) {
    require_closed_quotes(table, record);
    require_width(table, record, needed);
    record.cells.resize(width);
    for (std::size_t i = 0; i < width; ++i) {
      if (!table.columns[i].push_back(record.cells[i]).is_number()) continue;
      points[i].observe('.', record.cells[i], table.rows());
      commas[i].observe(',', record.cells[i], table.rows());
    }
    table.lines.push_back(record.line);
    table.empty_rows += record.empty_before;
  }
  if (table.rows() == 0) fail("{} has a header but no rows below it", table.name);
  require_no_overflow(table);
  judge_marks(table, points, commas);
  return table;
}

Table read_table(const std::filesystem::path& path, const HeaderTest& header_test) {
  return parse_table(read_file(path), path.string(), header_test);
}

}  // namespace tapegrad
