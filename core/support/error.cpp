#include <tapegrad/core/support/error.hpp>

namespace tapegrad::detail {

std::string format_message(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

void fail_at(Site site, fmt::string_view format, fmt::format_args args) {
  if (site.line() == 0) fail("{}", fmt::vformat(format, args));
  fail("{} (at {}:{})", fmt::vformat(format, args), site.file_name(), site.line());
}

}  // namespace tapegrad::detail
