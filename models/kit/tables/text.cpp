#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

// Puts its length in front of each run of digits, so that longer runs sort later.
std::string sort_key(std::string_view text) {
  std::string key;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), is_digit);
    if (end != at) key += fmt::format("{:04}", end - at);
    key.append(at, std::max(end, at + 1));
    at = std::max(end, at + 1);
  }
  return key;
}

}  // namespace

std::optional<double> parse_decimal(std::string_view text) {
  if (text.empty() || is_letter(text[0])) return std::nullopt;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char *end = text.data() + text.size(), *begin = end - text.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(begin, end, value);
  if (error != std::errc{} || !std::isfinite(value)) return std::nullopt;
  if (stop == end) return value;
  std::array<char, 64> copy;
  if (*stop != ',' || stop + 1 == end || text.size() > copy.size()) return std::nullopt;
  std::ranges::replace_copy(text, copy.begin(), ',', '.');
  return parse_decimal({copy.data(), text.size()});
}

bool means_missing(std::string_view text) {
  static constexpr std::array<std::string_view, 13> markers{
      "", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"};
  return text.size() <= 4 && std::ranges::find(markers, text) != markers.end();
}

bool is_decorated_number(std::string_view text) {
  const std::size_t first = text.find_first_of("0123456789");
  if (first > 4) return false;
  const std::size_t end =
      std::min(text.find_first_not_of("0123456789.,' \xC2\xA0\xE2\x80\xAF", first), text.size());
  const std::string_view unit = text.substr(end);
  const bool dotted_date = std::ranges::count(text, '.') > 1 && text.rfind('.') + 4 != end;
  return std::ranges::none_of(text.substr(0, first), is_letter) && !dotted_date &&
         unit.size() <= 8 && std::ranges::none_of(unit, is_digit);
}

std::string valid_utf8(std::string_view text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string start = valid_utf8(text.substr(0, longest));
  std::ranges::replace_if(start, [](unsigned char c) { return c < ' '; }, ' ');
  return fmt::format("'{}{}'", start, text.size() > longest ? "..." : "");
}

std::string simplified(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) > 127) key += lower(c);
  }
  return key;
}

std::string label_key(std::string_view label) {
  const bool keeps_case = label.size() < 2 || lower(label[0]) == lower(label[1]);
  if (label.size() > 2 && label.ends_with('.')) label.remove_suffix(1);
  std::string key;
  for (const char c : label) {
    if (static_cast<unsigned char>(c) > ' ')
      key += keeps_case ? c : lower(c);
    else if (!key.ends_with(' '))
      key += ' ';
  }
  return key;
}

bool natural_less(std::string_view a, std::string_view b) {
  const auto rank = [](std::string_view text) {
    return std::pair(parse_number(text).value_or(INFINITY), sort_key(text));
  };
  return rank(a) < rank(b);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tapegrad::detail
