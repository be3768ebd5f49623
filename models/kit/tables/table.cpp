#include <algorithm>
#include <unordered_map>

#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/core/support/error.hpp>
#include <tapegrad/models/kit/tables/numbers.hpp>
#include <tapegrad/models/kit/tables/splitter.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad {
namespace {

using namespace detail;

void require_text_table(std::string_view text, const std::string& name) {
  if (text.contains('\0')) {
    fail(
        "{} is not UTF-8 text (a workbook, an archive or UTF-16?); save it as CSV UTF-8, or add "
        "--encoding UTF-16",
        name);
  }
  while (text.starts_with('%') || text.starts_with('\r') || text.starts_with('\n'))
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);  // ARFF's comments
  for (const auto& [start, kind] : {std::pair("@relation", "ARFF"),
                                    {"@RELATION", "ARFF"},
                                    {"{\"", "JSON"},
                                    {"[{", "JSON"},
                                    {"[\n", "JSON"},
                                    {"{\n", "JSON"},
                                    {"<?xml", "XML"},
                                    {"<!", "HTML"}}) {
    if (text.starts_with(start)) fail("{} is {}, which is not read; save it as CSV", name, kind);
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
       size < width ? "lost cell or separator"
                    : "stray separator, or a decimal comma or text that needs quotes");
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
          "look for a stray separator or a decimal comma that needs quotes, or name the column in "
          "a header",
          table.place(row, column));
    }
  }
}

}  // namespace

std::string Column::label(Cell cell) const {
  return cell.is_number() ? fmt::to_string(cell.number() + 0.0) : std::string(word(cell));  // no -0
}

Cell Column::push_back(std::string_view text) {
  if (const auto number = parse_number(text)) {
    // A number whose mark is not known to be the column's decimal mark waits as a word.
    const auto mark = std::ranges::find_if(text, [](char c) { return c == '.' || c == ','; });
    if (mark != text.end() && !decimal && !could_be_thousands(text, mark - text.begin()))
      decimal = *mark;
    if (mark == text.end() || *mark == decimal) return ++numbers, cells.emplace_back(*number);
  }
  Cell& cell = cells.emplace_back();
  if (text.empty() || text == "?") return cell;
  if (!means_missing(text)) cell.bits_ = Cell::word_bits, ++words;
  cell.bits_ += spellings_.size();
  spellings_.append(text) += '\0';
  return cell;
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

Table parse_table(std::string_view text, std::string name, const HeaderTest& header_test,
                  const Dialect& dialect) {
  std::string converted;
  if (!dialect.encoding.empty()) text = converted = decoded(text, dialect.encoding, name);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  require_text_table(text, name);
  const Layout layout = find_layout(text, name, header_test, dialect.header);
  Table table{std::move(name), {}, {}, layout.has_header, layout.title_records, 0, dialect};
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
  for (more = !table.has_header || splitter.next(record); more; more = splitter.next(record)) {
    require_closed_quotes(table, record);
    require_width(table, record, needed);
    record.cells.resize(width);
    for (std::size_t i = 0; i < width; ++i) table.columns[i].push_back(record.cells[i]);
    table.lines.push_back(record.line);
    table.empty_rows += record.empty_before;
  }
  if (table.rows() == 0) fail("{} has a header but no rows below it", table.name);
  require_no_overflow(table);
  read_written_numbers(table, width > 1 ? layout.separator : ' ');
  return table;
}

Table read_table(const std::filesystem::path& path, const HeaderTest& header_test,
                 const Dialect& dialect) {
  return parse_table(read_file(path), path.string(), header_test, dialect);
}

}  // namespace tapegrad
