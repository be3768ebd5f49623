#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include <iconv.h>
#include <nlohmann/json.hpp>
#include <utf8proc.h>

#include <tapegrad/core/support/error.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

namespace tapegrad::detail {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 128; });
}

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
  double value = 0;
  const std::size_t length = read_double(text, value);
  if (length == 0) return std::nullopt;
  if (length == text.size()) return value;
  std::array<char, 64> copy;
  if (text[length] != ',' || length + 1 == text.size() || text.size() > copy.size())
    return std::nullopt;
  std::ranges::replace_copy(text, copy.begin(), ',', '.');
  return parse_decimal({copy.data(), text.size()});
}

bool means_missing(std::string_view text) {
  static constexpr std::array<std::string_view, 13> markers{
      "", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null"};
  return text.size() <= 4 && std::ranges::contains(markers, text);
}

bool could_be_thousands(std::string_view number, std::size_t mark) {
  const std::size_t first = number[0] == '-' || number[0] == '+';
  return mark > first && mark <= first + 3 && number[first] != '0' &&
         std::min(number.find_first_not_of("0123456789", mark + 1), number.size()) == mark + 4;
}

std::string decoded(std::string_view bytes, const std::string& encoding, const std::string& name) {
  std::string text(4 * bytes.size(), 0);
  const iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail("--encoding {}: there is none of that name; iconv -l lists them", shown(encoding));
  char *from = const_cast<char*>(bytes.data()), *to = text.data();
  std::size_t unread = bytes.size(), room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv(converter, nullptr, nullptr, &to, &room);  // some encodings hold back their last letter
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread == 0) return text;
  fail("{}, line {}: this is not {}; name the file's own encoding with --encoding", name,
       std::ranges::count(text, '\n') + 1, encoding);
}

std::string normalised(std::string_view text, bool fold_case) {
  if (!fold_case && is_ascii(text)) return std::string(text);
  const int form = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_LUMP |
                   UTF8PROC_IGNORE | (fold_case ? UTF8PROC_CASEFOLD : 0);
  std::uint8_t* result = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const std::uint8_t*>(text.data()),
                                 std::ssize(text), &result, static_cast<utf8proc_option_t>(form));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  return size > 0 ? std::string(result, result + size) : "";
}

std::string valid_utf8(std::string_view text) {
  using nlohmann::json;
  if (is_ascii(text)) return std::string(text);
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string shown(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string start = valid_utf8(text.substr(0, longest));
  std::ranges::replace_if(start, [](unsigned char c) { return c < ' '; }, ' ');
  return fmt::format("'{}{}'", start, text.size() > longest ? "..." : "");
}

std::string simplified(std::string_view name) {
  std::string key = normalised(valid_utf8(name), true);
  std::erase_if(key, [](char c) { return is_ascii({&c, 1}) && !is_letter(c) && !is_digit(c); });
  return key;
}

std::string label_key(std::string_view label, bool normalises) {
  if (const auto number = parse_number(label)) return fmt::to_string(*number + 0.0);
  std::string whole = valid_utf8(label), folded = whole;
  for (char& c : folded) c = is_letter(c) ? static_cast<char>(c | 32) : c;
  if (normalises) folded = normalised(whole, true), whole = normalised(whole);
  std::string key = folded.size() < 2 || folded[0] == folded[1] ? whole : folded;
  if (key.size() > 2 && key.ends_with('.')) key.pop_back();
  std::ranges::replace_if(key, [](unsigned char c) { return c < ' '; }, ' ');
  key.erase(
      std::unique(key.begin(), key.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
      key.end());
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
