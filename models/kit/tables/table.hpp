// A file's cells, by column. It knows nothing of learning.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <tapegrad/models/kit/tables/layout.hpp>

namespace tapegrad {

// A number, a word or nothing, in eight bytes: a word's place is kept in the payload of a NaN.
class Cell {
 public:
  Cell() = default;
  explicit Cell(double number) : bits_(std::bit_cast<std::uint64_t>(number)) {}

  bool is_missing() const { return bits_ == nan_bits; }
  bool is_number() const { return !std::isnan(number()); }
  bool is_word() const { return !is_number() && !is_missing(); }
  double number() const { return std::bit_cast<double>(bits_); }  // NaN for the others

 private:
  friend struct Column;
  static constexpr std::uint64_t nan_bits = 0x7FF8'0000'0000'0000;
  std::uint64_t bits_ = nan_bits;
};

struct Column {
  std::string name;  // valid UTF-8, and unique; "column 3" where the file gives none
  std::size_t position = 0;
  bool is_named = false;
  std::vector<Cell> cells;
  std::size_t numbers = 0, words = 0;
  std::string doubt;  // the error to give if its numbers are used, when 1,234 could mean two things

  std::size_t filled() const { return numbers + words; }
  std::string_view word(Cell cell) const { return &spellings_[cell.bits_ - Cell::nan_bits]; }
  std::string label(Cell cell) const;  // of a word or a number, as valid UTF-8; 1.0 is "1"
  // Returns what it made of the text.
  Cell push_back(std::string_view text);

 private:
  std::string spellings_{'\0'};  // each word follows a NUL
};

class Table {
 public:
  std::string name;
  std::vector<Column> columns{};
  std::vector<std::size_t> lines{};  // each row's line in the file, from 1
  bool has_header = false;
  std::size_t title_lines = 0;
  std::size_t empty_rows = 0;  // skipped before the last row

  std::size_t rows() const { return lines.size(); }
  // The number of columns, less the unnamed and empty ones at the end.
  std::size_t width() const;
  // "iris.csv, line 7, column 2 ('width')"
  std::string place(std::size_t row, const Column& column) const;
};

Table read_table(const std::filesystem::path& path, const HeaderTest& header_test = {});
Table parse_table(std::string_view text, std::string name, const HeaderTest& header_test = {});

}  // namespace tapegrad
