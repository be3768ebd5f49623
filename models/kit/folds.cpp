#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>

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

Rows originals_of(const Tensor& x) {
  const Tensor doubles = x.to(f64);
  const std::span values = doubles.values<double>();
  const std::size_t rows = x.shape()[0], width = values.size() / std::max<std::size_t>(rows, 1);
  std::unordered_map<std::string_view, std::uint32_t> first_with;
  Rows originals(rows), repeats(rows);
  for (std::uint32_t row = 0; row < rows; ++row) {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data() + row * width),
                                 width * sizeof(double));
    ++repeats[originals[row] = first_with.emplace(bytes, row).first->second];
  }
  // Independent columns would give a row's values to n * p1 * p2 * ... rows. Zeros are left out,
  // since those of a one-hot column only say again what its 1 does.
  std::vector<double> expected(rows, static_cast<double>(rows));
  Rows unexplained = all_rows(rows);
  std::erase_if(unexplained, [&](std::uint32_t row) {
    return repeats[row] < 2 || repeats[row] >= first_with.size();
  });
  std::vector<bool> is_copied(rows);
  for (std::size_t j = 0; j < width && !unexplained.empty(); ++j) {
    const auto bits = [&](std::size_t row) {
      return std::bit_cast<std::uint64_t>(values[row * width + j]);
    };
    std::unordered_map<std::uint64_t, double> share;
    for (std::size_t row = 0; row < rows; ++row) share[bits(row)] += 1 / static_cast<double>(rows);
    std::erase_if(unexplained, [&](std::uint32_t row) {
      if (values[row * width + j] != 0) expected[row] *= share[bits(row)];
      return is_copied[row] = expected[row] < 0.1;
    });
  }
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (!is_copied[originals[row]]) originals[row] = row;
  }
  return originals;
}

Fold fold_of(const Tensor& y, const Problem& problem, std::size_t count, std::size_t index,
             Random random, const Rows& originals) {
  if (!problem.is_series) {
    Rows distinct = all_rows(originals.size());
    std::erase_if(distinct, [&](std::uint32_t row) { return originals[row] != row; });
    if (distinct.size() == originals.size())
      return stratified_fold(y, problem.task, count, index, random);
    if (distinct.size() < count)
      fail("{} folds need as many rows that are not copies of others, and there are {}", count,
           distinct.size());
    std::vector<bool> is_held_out(originals.size());
    for (const std::uint32_t i :
         stratified_fold(y.take(distinct), problem.task, count, index, random).test)
      is_held_out[distinct[i]] = true;
    Fold fold;
    for (std::uint32_t row = 0; row < originals.size(); ++row)
      (is_held_out[originals[row]] ? fold.test : fold.train).push_back(row);
    return fold;
  }
  const Rows rows = all_rows(y.shape()[0]);
  if (count >= rows.size()) fail("{} folds in time need more than {} rows", count, rows.size());
  const auto edge = [&](std::size_t i) {
    return rows.begin() + static_cast<std::ptrdiff_t>(rows.size() * i / (count + 1));
  };
  return {{rows.begin(), edge(index + 1)}, {edge(index + 1), edge(index + 2)}};
}

Fold held_out(const Examples& examples, const Problem& problem, std::size_t count, Random random) {
  if (problem.is_series) return fold_of(examples.y, problem, count - 1, count - 2, random);
  const Rows originals = originals_of(examples.x);
  count = std::min(count, std::set(originals.begin(), originals.end()).size());
  return fold_of(examples.y, problem, count, (count - 1) / 2, random, originals);
}

}  // namespace tapegrad
