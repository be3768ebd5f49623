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
  for (const std::uint32_t row : order)
    sorted.emplace_back(y.size() > 0 ? y[row * (y.size() / rows)] : 0, row);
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

Fold fold_of(const Tensor& y, const Problem& problem, std::size_t count, std::size_t index,
             Random random) {
  if (!problem.is_series) return stratified_fold(y, problem.task, count, index, random);
  const Rows rows = all_rows(y.shape()[0]);
  if (count >= rows.size()) fail("{} folds in time need more than {} rows", count, rows.size());
  const auto edge = [&](std::size_t i) {
    return rows.begin() + static_cast<std::ptrdiff_t>(rows.size() * i / (count + 1));
  };
  return {{rows.begin(), edge(index + 1)}, {edge(index + 1), edge(index + 2)}};
}

Fold held_out(const Tensor& y, const Problem& problem, std::size_t count, Random random) {
  return problem.is_series ? fold_of(y, problem, count - 1, count - 2, random)
                           : fold_of(y, problem, count, (count - 1) / 2, random);
}

}  // namespace tapegrad
