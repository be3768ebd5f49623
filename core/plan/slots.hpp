// Hands out the places in a stretch's array: one at a time, or a row of them side by side.
#pragma once

#include <bit>
#include <unordered_map>

#include <tapegrad/core/recording/node.hpp>

namespace tapegrad::plan {

class Slots {
 public:
  explicit Slots(Index lanes) : lanes_(lanes) {}
  Index size() const { return size_; }

  // One that nothing has had, or will have.
  Index take_new() { return size_++; }
  // The others prefer what was last given back, which is still in the cache.
  Index take() { return loose_.empty() ? take_new() : last_of(loose_); }
  // The first of `count`. They lie in whole vectors, which kernels fill.
  Index take_row(Index count) {
    const Index needed = (count + lanes_ - 1) / lanes_;
    const auto length =
        static_cast<Index>(round_up(needed, std::max(std::bit_floor(needed) / 4, 1U)));
    std::vector<Index>& spare = spare_rows_[length];
    if (spare.empty()) {
      const Index first = (size_ + lanes_ - 1) / lanes_;
      spare.push_back(static_cast<Index>(rows_.size()));
      row_of_vector_.resize(first, no_index);
      row_of_vector_.resize(first + length, spare.back());
      rows_.push_back({first * lanes_, length});
      size_ = (first + length) * lanes_;
    }
    Row& row = rows_[last_of(spare)];
    row.in_use = count;
    return row.first;
  }

  // A row is free when all its slots are.
  void give_back(Index slot) {
    const Index row =
        slot / lanes_ < row_of_vector_.size() ? row_of_vector_[slot / lanes_] : no_index;
    if (row == no_index) return loose_.push_back(slot);
    if (--rows_[row].in_use == 0) spare_rows_[rows_[row].length].push_back(row);
  }

 private:
  struct Row {
    Index first, length, in_use = 0;  // its length is in vectors, and one of few
  };
  static Index last_of(std::vector<Index>& list) {
    const Index last = list.back();
    list.pop_back();
    return last;
  }

  Index lanes_, size_ = 2;  // so that the array is never taken for one number
  std::vector<Index> loose_, row_of_vector_;
  std::vector<Row> rows_;
  std::unordered_map<Index, std::vector<Index>> spare_rows_;  // by length
};

}  // namespace tapegrad::plan
