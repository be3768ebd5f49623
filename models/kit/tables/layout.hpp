#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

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

// Throws if the first row may or may not be a header, and neither the user nor the test says which.
Layout find_layout(std::string_view text, const std::string& name, const HeaderTest& header_test,
                   std::optional<bool> has_header);

}  // namespace detail
}  // namespace tapegrad
