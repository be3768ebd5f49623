#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad {

inline constexpr std::size_t max_columns = 100'000;

namespace detail {

struct Record {
  std::vector<std::string_view> cells;  // trimmed and unquoted; at most max_columns + 1
  std::size_t line = 0;                 // where it starts, from 1
  std::size_t empty_before =
      0;                       // lines of empty cells, such as ",,", that were skipped to get here
  std::size_t open_quote = 0;  // the column, from 1, of a quote that is never closed
};

// Cuts text into records as RFC 4180 does, with any line ends and any separator. The separator ' '
// stands for runs of spaces and tabs. Cells live as long as the text and the splitter.
class Splitter {
 public:
  Splitter(std::string_view text, char separator);
  // Reads the next record that has something in it. False at the end.
  bool next(Record& record);

 private:
  void skip_blanks();
  std::string_view plain_cell();
  std::string_view quoted_cell(Record& record);

  const char *at_, *end_;
  char separator_;
  std::array<bool, 256> ends_cell_{};
  std::size_t line_ = 1;
  std::deque<std::string> unescaped_;
};

}  // namespace detail
}  // namespace tapegrad
