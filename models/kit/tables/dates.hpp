// Dates and times, as seconds since 1970 on the clock in which they are written.
#pragma once

#include <tapegrad/models/kit/tables/table.hpp>

namespace tapegrad::detail {

struct Dates {
  std::string format;           // for strptime; a time of day may follow it
  std::vector<double> seconds;  // for each row, or NaN
};

// In the user's format, or else the usual one, if that fits; otherwise in the one that does.
// Nothing if most cells are not dates. Throws if only some are, or if two formats fit.
std::optional<Dates> read_dates(const Table& table, const Column& column,
                                const std::string& usual = "");

// In seconds: the day, the week and the year, where the dates go round them and vary within them;
// and their halves, thirds and so on, for as long as there are rows to learn those from.
std::vector<double> periods_in(std::vector<double> seconds);

}  // namespace tapegrad::detail
