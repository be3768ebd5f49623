#include <algorithm>

#include <tapegrad/models/kit/tables/splitter.hpp>

namespace tapegrad::detail {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    before = text.size();
    if (is_blank(text.front()))
      text.remove_prefix(1);
    else if (is_blank(text.back()))
      text.remove_suffix(1);
    else if (text.starts_with(no_break_space))
      text.remove_prefix(2);
    else if (text.ends_with(no_break_space))
      text.remove_suffix(2);
  }
  return text;
}

}  // namespace

Splitter::Splitter(std::string_view text, char separator)
    : at_(text.data()), end_(text.data() + text.size()), separator_(separator) {
  for (const char c : {'\n', '\r', separator, separator == ' ' ? '\t' : separator}) {
    ends_cell_[static_cast<unsigned char>(c)] = true;
  }
}

void Splitter::skip_blanks() {
  while (at_ != end_ && (*at_ == ' ' || (*at_ == '\t' && separator_ != '\t'))) ++at_;
}

inline std::string_view Splitter::plain_cell() {
  const char* begin = at_;
  at_ = std::find_if(at_, end_, [&](unsigned char c) { return ends_cell_[c]; });
  const auto is_solid = [](char c) { return c > ' ' && c <= '~'; };
  if (at_ != begin && is_solid(*begin) && is_solid(at_[-1])) return {begin, at_};
  return trimmed({begin, at_});
}

std::string_view Splitter::quoted_cell(Record& record) {
  const char *open = at_, *close = std::find(open + 1, end_, '"');
  while (end_ - close > 1 && close[1] == '"') close = std::find(close + 2, end_, '"');
  std::string_view inside(open + 1, close);
  const auto line_ends = static_cast<std::size_t>(std::ranges::count(inside, '\n'));
  line_ += line_ends;
  at_ = close == end_ ? end_ : close + 1;
  const bool text_follows = !plain_cell().empty();
  if (close == end_ || (text_follows && inside.find_first_of("\r\n") != inside.npos)) {
    if (!record.open_quote) record.open_quote = record.cells.size() + 1;
    return {open, at_};
  }
  if (text_follows) return trimmed({open, at_});  // "Big" Jim
  if (inside.contains('"')) {
    std::string& copy = unescaped_.emplace_back();
    for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) copy += inside[i];
    inside = copy;
  }
  return trimmed(inside);
}

bool Splitter::next(Record& record) {
  const auto at_line_end = [&] { return at_ == end_ || *at_ == '\n' || *at_ == '\r'; };
  record.empty_before = 0;
  while (at_ != end_) {
    const bool has_text = !at_line_end();
    record.cells.clear();
    record.line = line_;
    record.open_quote = 0;
    bool filled = false;
    for (;; ++at_) {
      skip_blanks();
      if (separator_ == ' ' && at_line_end()) break;
      const std::string_view cell = at_ != end_ && *at_ == '"' ? quoted_cell(record) : plain_cell();
      if (record.cells.size() <= max_columns) record.cells.push_back(cell);
      filled |= !cell.empty();
      if (at_line_end()) break;
    }
    if (at_ != end_) at_ += std::string_view(at_, end_).starts_with("\r\n") ? 2 : 1;
    ++line_;
    if (filled) return true;
    record.empty_before += has_text;
  }
  return false;
}

}  // namespace tapegrad::detail
