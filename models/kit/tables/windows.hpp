#pragma once

#include <tapegrad/models/kit/tables/dataset.hpp>

namespace tapegrad::detail {

// Example i is the rows from i on, and its target is the row after them. Without targets there is
// one example more, which forecasts the row after the last.
Dataset in_windows(Dataset series, const Table& table, Targets targets);

}  // namespace tapegrad::detail
