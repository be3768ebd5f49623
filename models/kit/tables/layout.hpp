#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace tapegrad {

// Says whether a table's first row is a header, for a caller who knows what to expect there.
using HeaderTest = std::function<std::optional<bool>(std::span<const std::string_view>)>;

namespace detail {

// How a table lies in its text, judged from the first thousand records.
struct Layout {
  char separator = ',';
  std::size_t title_records = 0;
  bool has_header = false;
};

Layout find_layout(std::string_view text, const HeaderTest& header_test);

}  // namespace detail
}  // namespace tapegrad
