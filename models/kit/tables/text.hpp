// What a single cell's text means.
#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::detail {

// Reads the finite decimal number that `text` starts with, and returns its length; or 0.
inline std::size_t read_double(std::string_view text, double& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && std::isfinite(value) ? end - text.data() : 0;
}
// A finite number, with a decimal point or a decimal comma.
std::optional<double> parse_decimal(std::string_view text);
// The same, with a short cut for the small whole numbers that fill tables of counts and pixels.
inline std::optional<double> parse_number(std::string_view text) {
  if (text.empty() || text.size() > 4) return parse_decimal(text);
  int whole = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return parse_decimal(text);
    whole = whole * 10 + (c - '0');
  }
  return whole;
}
// Whether the mark at that place has one to three digits before it and three after, as in 1,234.
bool could_be_thousands(std::string_view number, std::size_t mark);
// Empty, NA, ? and the like.
bool means_missing(std::string_view text);
inline bool is_word(std::string_view text) { return !parse_number(text) && !means_missing(text); }

// From an encoding that iconv knows, to UTF-8. The name is for errors.
std::string decoded(std::string_view bytes, const std::string& encoding, const std::string& name);
// Unicode's form NFKC, with plain spaces and hyphens. Empty if the text is not UTF-8.
std::string normalised(std::string_view text, bool fold_case = false);
// Bytes that are not UTF-8 become U+FFFD.
std::string valid_utf8(std::string_view text);
// In quotes and shortened, for a message.
std::string shown(std::string_view text);
// Lower case, without spaces or punctuation: "Sepal length" and "sepal_length" agree.
std::string simplified(std::string_view name);
// The same for 1 and 1.0, for all Unicode forms, and for "Yes", "yes" and "YES.". Case is kept
// where it is all there is to tell labels apart: in the letters a and A, and in the genotypes AA,
// Aa and aa.
std::string label_key(std::string_view label, bool normalises = true);
// Numbers first, by value; then text, with "class 2" before "class 10".
bool natural_less(std::string_view a, std::string_view b);
// "1 row", "2 rows".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace tapegrad::detail
