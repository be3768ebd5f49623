// Numbers as people write them: 1,234.5 or 1.234,5 or $5 or 30%.
#pragma once

#include <tapegrad/models/kit/tables/table.hpp>

namespace tapegrad::detail {

// Whether it is digits with marks, and perhaps a currency in front or a unit behind.
bool resembles_number(std::string_view text);

// Turns a column's words into numbers if one decimal mark and one unit fit them all, and otherwise
// gives it a `doubt`.
void read_written_numbers(Table& table, char separator);

}  // namespace tapegrad::detail
