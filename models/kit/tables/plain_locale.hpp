// Reading text in the same way, whatever locale the program has set.
#pragma once

#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace tapegrad::detail {

// While it lives, this thread has the C locale: decimal points, and English months.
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
#ifdef __cpp_lib_to_chars
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && std::isfinite(value) ? end - text.data() : 0;
#else  // libc++ 19. strtod is slower, and would also take blanks, a plus, hexadecimal and
       // underflow.
  const std::string digits(text.substr(0, text.find_first_not_of("0123456789.eE+-")));
  const PlainLocale plain;
  char* end = nullptr;
  value = std::strtod(digits.c_str(), &end);
  const auto length = static_cast<std::size_t>(end - digits.c_str());
  const bool underflows = value == 0 && digits.find_first_of("123456789") <
                                            std::min(digits.find_first_of("eE"), length);
  return digits[0] == '+' || underflows || !std::isfinite(value) ? 0 : length;
#endif
}

}  // namespace tapegrad::detail
