#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

#include <fmt/format.h>

namespace tapegrad {

// Every error names the op, the shapes or values, and the fix.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The request was sound but the run failed: training diverged, the disk filled up.
class RunError : public Error {
 public:
  using Error::Error;
};

// Code asked for a value while it was being compiled.
class NeedsValue : public Error {
 public:
  using Error::Error;
};

// A matrix is singular, or indefinite where it must not be.
class BadMatrix : public Error {
 public:
  using Error::Error;
};

// A line of the user's code.
using Site = std::source_location;

namespace detail {
std::string format_message(fmt::string_view format, fmt::format_args args);
std::string with_site(std::string message, Site site);

// fmt 9 has only the conversion, which fmt 12 deprecates.
fmt::string_view format_text(const auto& format) {
  if constexpr (requires { format.get(); }) {
    return format.get();
  } else {
    return format;
  }
}
}  // namespace detail

template <class E = Error, class... Args>
[[noreturn, gnu::cold]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw E(detail::format_message(detail::format_text(format), fmt::make_format_args(args...)));
}

template <class E = Error, class... Args>
[[noreturn, gnu::cold]] void fail_at(Site site, fmt::format_string<const Args&...> format,
                                     const Args&... args) {
  throw E(detail::with_site(
      detail::format_message(detail::format_text(format), fmt::make_format_args(args...)), site));
}

}  // namespace tapegrad
