#pragma once

#include <string>
#include <string_view>

namespace tapegrad {

// Text as one CSV cell, in quotes where needed. Text that a spreadsheet would run as a formula
// (=1+1, @x, +a, -a) gets an apostrophe in front; a plain number such as -1 does not.
std::string csv_cell(std::string_view text);

}  // namespace tapegrad
