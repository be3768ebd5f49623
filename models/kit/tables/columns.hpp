// What a whole column holds: numbers, categories, or only a name for each row.
#pragma once

#include <tapegrad/models/kit/tables/schema.hpp>
#include <tapegrad/models/kit/tables/table.hpp>

namespace tapegrad::detail {

// A column's distinct values in order of appearance. 1 and 1.0 are the same.
struct Levels {
  static constexpr std::uint32_t missing = UINT32_MAX;
  std::vector<std::string> labels;   // as written
  std::vector<std::size_t> counts;   // of each label's rows
  std::vector<std::uint32_t> codes;  // each row's label, up to the row that passed `limit`

  bool seldom_repeat() const;  // more than half of the values are new when they come
};
// With `markers`, NA and the like are labels too.
Levels find_levels(const Column& column, std::size_t limit = SIZE_MAX, bool markers = false);

// The labels in natural order, each in its commonest spelling.
std::vector<std::string> find_categories(const Table& table, const Column& column,
                                         bool markers = false);

bool has_fractions(const Column& column);
// Throws at the first cell that is not plainly a number or missing.
void require_numbers(const Column& column);
// Throws for numbers with a few words among them.
bool holds_text(const Column& column);

// Named like an identifier or an index, and seldom repeating.
bool is_named_identifier(const Table& table, const Column& column);
// Of text: whether it seldom repeats.
bool names_each_row(const Column& column);
// Whole numbers that count up, with few gaps.
bool is_counter(const Column& column);

// Each row's position in `labels`, or Levels::missing; and the rows that have a value, but no code.
std::vector<std::uint32_t> code(const Column& column, const std::vector<std::string>& labels,
                                const Table& table, std::vector<std::string>& notes,
                                bool normalises = true);
std::vector<std::uint32_t> unknown_rows(const Column& column,
                                        const std::vector<std::uint32_t>& codes);

}  // namespace tapegrad::detail
