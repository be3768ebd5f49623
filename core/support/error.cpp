#include <tapegrad/core/support/error.hpp>

namespace tapegrad::detail {

std::string format_message(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

std::string with_site(std::string message, Site site) {
  if (site.line() != 0) message += fmt::format(" (at {}:{})", site.file_name(), site.line());
  return message;
}

}  // namespace tapegrad::detail
