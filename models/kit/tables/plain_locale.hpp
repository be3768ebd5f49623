// Reading text in the same way, whatever locale the program has set.
#pragma once

#include <charconv>
#include <clocale>
#include <cmath>
#include <string_view>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace tapegrad::detail {

// While it lives, this thread has the C locale: its months are English.
class PlainLocale {
 public:
  PlainLocale() {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    before_ = uselocale(plain);
  }
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { uselocale(before_); }

 private:
  locale_t before_;
};

// Reads the finite decimal number that `text` starts with, and returns its length; or 0.
inline std::size_t read_double(std::string_view text, double& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && std::isfinite(value) ? end - text.data() : 0;
}

}  // namespace tapegrad::detail
