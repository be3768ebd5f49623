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

// A number, a word or nothing, in eight bytes: the payload of a NaN holds the place of a word, or
// of a marker such as NA.
class Cell {
 public:
  Cell() = default;
  explicit Cell(double number) : bits_(std::bit_cast<std::uint64_t>(number)) {}

  bool is_missing() const { return (bits_ & word_bits) == nan_bits; }
  bool is_number() const { return !std::isnan(number()); }
  bool is_word() const { return (bits_ & word_bits) == word_bits; }
  double number() const { return std::bit_cast<double>(bits_); }  // NaN for the others
  bool operator==(const Cell&) const = default;

 private:
  friend struct Column;
  static constexpr std::uint64_t nan_bits = 0x7FF8'0000'0000'0000,
                                 word_bits = 0x7FFC'0000'0000'0000;
  std::uint64_t bits_ = nan_bits;
};

struct Column {
  std::string name;  // valid UTF-8, and unique; "column 3" where the file gives none
  std::size_t position = 0;
  bool is_named = false;
  std::vector<Cell> cells;
  std::size_t numbers = 0, words = 0;
  char decimal = 0;           // the mark that its numbers show
  std::string unit;           // that they all have, such as $ or %
  std::string doubt;          // if it has words: why those are not numbers
  std::vector<Cell> written;  // the cells before words such as 1,234 or $5 became numbers

  std::size_t filled() const { return numbers + words; }
  const std::vector<Cell>& as_written() const { return written.empty() ? cells : written; }
  std::string_view word(Cell cell) const { return &spellings_[cell.bits_ & ~Cell::word_bits]; }
  std::string label(Cell cell) const;  // of a word or a number; 1.0 is "1"
  // Returns what it made of the text.
  Cell push_back(std::string_view text);

 private:
  std::string spellings_{'\0'};  // each word follows a NUL
};

// The user's answers, for where a file does not say how it is written.
struct Dialect {
  std::string encoding{};  // a name that iconv knows; UTF-8 if empty
  std::optional<bool> header{};
  char decimal = 0;        // '.' or ','
  std::string dates{};     // a format for strptime, such as %d/%m/%Y
  char usual_decimal = 0;  // that of the table on which the model was trained

  bool operator==(const Dialect&) const = default;
};

class Table {
 public:
  std::string name;
  std::vector<Column> columns{};
  std::vector<std::size_t> lines{};  // each row's line in the file, from 1
  bool has_header = false;
  std::size_t title_lines = 0;
  std::size_t empty_rows = 0;  // skipped before the last row
  Dialect dialect{};           // as given, and with the decimal mark that was found

  std::size_t rows() const { return lines.size(); }
  // The number of columns, less the unnamed and empty ones at the end.
  std::size_t width() const;
  // "iris.csv, line 7, column 2 ('width')"
  std::string place(std::size_t row, const Column& column) const;
};

Table read_table(const std::filesystem::path& path, const HeaderTest& header_test = {},
                 const Dialect& dialect = {});
Table parse_table(std::string_view text, std::string name, const HeaderTest& header_test = {},
                  const Dialect& dialect = {});

}  // namespace tapegrad
