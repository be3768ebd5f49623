#include <algorithm>

#include <tapegrad/models/kit/folds.hpp>

namespace tapegrad {

Fold stratified_fold(const Tensor& y, Task task, std::size_t count, std::size_t index,
                     Random random) {
  const std::size_t rows = y.shape()[0];
  if (count < 2 || count > rows)
    fail("{} folds need from 2 up to as many rows, and there are {}", count, rows);
  std::vector<std::pair<double, std::uint32_t>> sorted;
  Rows order = all_rows(rows);
  random.shuffle(order);
  sorted.reserve(rows);
  for (const std::uint32_t row : order) sorted.emplace_back(y[row * (y.size() / rows)], row);
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return entry.first; });
  for (std::size_t i = 0; i < rows; ++i) order[i] = sorted[i].second;

  // Numbers seldom tie, so each hand is shuffled, or every repeat would deal the same folds.
  for (std::size_t first = 0; task == Task::regress && first < rows; first += count) {
    random.shuffle(std::span(order).subspan(first, std::min(count, rows - first)));
  }
  std::vector<bool> held_out(rows);
  for (std::size_t i = index; i < rows; i += count) held_out[order[i]] = true;
  Fold fold;
  for (std::uint32_t row = 0; row < rows; ++row)
    (held_out[row] ? fold.test : fold.train).push_back(row);
  return fold;
}

}  // namespace tapegrad
