#include <algorithm>

#include <tapegrad/models/kit/tables/text.hpp>
#include <tapegrad/models/kit/tables/windows.hpp>

namespace tapegrad::detail {

Dataset in_windows(Dataset series, const Table& table, Targets targets) {
  const std::size_t window = series.schema.window, width = series.x.shape()[1], rows = table.rows();
  const bool has_targets = targets == Targets::required;
  if (rows < window + has_targets)
    fail("{}: {} are too few for a window of {}", table.name, counted(rows, "row"), window);
  if (rows * window * width > max_one_hot_cells)
    fail("{}: windows of {} pass the limit of {} cells; use a shorter --window", table.name, window,
         max_one_hot_cells);
  const double* const values = series.x.values<double>().data();
  std::vector<double> x, y;
  Rows kept;
  for (std::size_t t = window; t < rows + !has_targets; ++t) {
    const std::span next(values + t * width, has_targets ? width : 0);
    if (std::ranges::any_of(next, [](double value) { return std::isnan(value); })) continue;
    x.insert(x.end(), values + (t - window) * width, values + t * width);
    y.append_range(next);
    kept.push_back(static_cast<std::uint32_t>(t));
  }
  if (kept.empty()) fail("{}: no row has its target filled in", table.name);
  if (has_targets && kept.size() < rows - window)
    series.left_out.push_back(counted(rows - window - kept.size(), "row") + " without a target");
  series.x = Tensor({kept.size(), window * width}, x);
  if (has_targets) series.y = Tensor({kept.size(), width}, y), series.test_rows = kept.size() / 5;
  if (series.weights) series.weights = series.weights->take(kept);
  series.notes.push_back(
      has_targets
          ? "The rows are taken to be in order of time, and evenly spaced."
          : fmt::format("The forecasts are for rows {} to {}, which is the one after the last.",
                        window + 1, rows + 1));
  return series;
}

}  // namespace tapegrad::detail
