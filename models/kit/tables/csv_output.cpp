#include <tapegrad/models/kit/tables/csv_output.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad {

std::string csv_cell(std::string_view text) {
  const std::size_t sign = text.find_first_of("=+-@");
  const bool is_formula =
      sign != text.npos && sign == text.find_first_not_of(" \t\r\n") && !detail::parse_number(text);
  std::string cell = is_formula ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  // Some spreadsheets also split at semicolons and tabs.
  const bool needs_quotes =
      text.find_first_of(",;\"\t\r\n") != text.npos || text.starts_with(' ') || text.ends_with(' ');
  return needs_quotes ? '"' + cell + '"' : cell;
}

}  // namespace tapegrad
