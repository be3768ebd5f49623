// An explanation as plain text, Markdown and LaTeX.
#include <algorithm>
#include <ostream>

#include <tapegrad/models/tools/explain/notation.hpp>

namespace tapegrad {
namespace {

using explaining::escaped;
using Line = Explanation::Line;
using Role = Explanation::Role;

constexpr auto columns_note =
    "Examples are columns, as in textbooks: each matrix is the transpose of the code's.";

const char* title(const Line& line) {
  return std::array{"Given", "Given", "Forward", "Backward", "Update"}[static_cast<int>(line.role)];
}

// Calls `write` with the title and the lines of each section.
template <class Write>
std::string sections(const Explanation& explanation, Write write) {
  std::string text;
  for (auto first = explanation.lines.begin(); first != explanation.lines.end();) {
    const std::string_view heading = title(*first);
    const auto end = std::find_if(first, explanation.lines.end(),
                                  [&](const Line& line) { return title(line) != heading; });
    text += (text.empty() ? "" : "\n") + write(heading, std::span(first, end));
    first = end;
  }
  return text;
}

std::string equation(const Line& line, std::size_t name_width = 0) {
  if (line.formula.text.empty()) return line.name.text;
  return fmt::format("{:{}} {} {}", line.name.text, std::max<std::size_t>(name_width, 1),
                     line.role == Role::update ? "<-" : "=", line.formula.text);
}

// A column is written on one line, to save room.
std::string numbers(const Line& line) {
  const Shape& shape = line.value.shape();
  const bool is_vector = shape.rank() == 2 && (shape[0] == 1 || shape[1] == 1);
  return to_string(is_vector ? line.value.reshape({shape.size()}) : line.value);
}

std::string latex_numbers(const Line& line) {
  const std::string text = numbers(line);
  std::string cells;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_of("[], \n", at), text.size());
    const std::string word = text.substr(at, end - at);
    if (!word.empty())
      cells +=
          word == "..." ? "\\cdots" : explaining::numeral(std::strtod(word.c_str(), nullptr)).latex;
    if (text[end] == ',') cells += text[end + 1] == '\n' ? " \\\\ " : " & ";
    at = end + 1;
  }
  if (line.value.size() == 1) return cells;
  const bool is_column = line.value.shape().rank() == 2 && line.value.shape().cols() == 1;
  return "\\begin{bmatrix} " + cells + " \\end{bmatrix}" + (is_column ? "^{\\top}" : "");
}

}  // namespace

std::string to_string(const Explanation& explanation) {
  constexpr std::size_t widest_aligned = 60;
  std::size_t names = 1, formulas = 1, shapes = 1;
  for (const Line& line : explanation.lines) names = std::max(names, line.name.text.size());
  for (const Line& line : explanation.lines) {
    formulas = std::max(formulas, std::min(equation(line, names).size(), widest_aligned));
    shapes = std::max(shapes, to_string(line.value.shape()).size());
  }
  const auto section = [&](std::string_view heading, std::span<const Line> lines) {
    std::string text = fmt::format("{}\n", heading), row;
    const auto end_row = [&] {
      text += row.substr(0, row.find_last_not_of(' ') + 1) + "\n";
      row.clear();
    };
    for (const Line& line : lines) {
      const std::string shape = line.value.shape().rank() > 0 ? to_string(line.value.shape()) : "";
      if (line.formula.text.empty() && !explanation.values) {  // several to a row
        row += fmt::format("  {} {} ", line.name.text, shape);
        if (row.size() > 80 || &line == &lines.back()) end_row();
        continue;
      }
      row = fmt::format("  {:{}}   {:{}}  {}", equation(line, names), formulas, shape, shapes,
                        line.meaning.text);
      end_row();
      if (explanation.values)
        text += "      " + escaped(numbers(line), {{'\n', "\n      "}}) + "\n";
    }
    return text;
  };
  std::string text = sections(explanation, section);
  text.pop_back();
  return explanation.columns ? fmt::format("{}\n\n{}", columns_note, text) : text;
}

std::ostream& operator<<(std::ostream& out, const Explanation& explanation) {
  return out << to_string(explanation);
}

std::string to_markdown(const Explanation& explanation) {
  const auto cell = [](const std::string& text) {
    static const std::map<char, const char*> special{
        {'\\', "\\\\"}, {'`', "\\`"}, {'*', "\\*"},  {'_', "\\_"},  {'[', "\\["},   {'|', "\\|"},
        {'$', "\\$"},   {'~', "\\~"}, {'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}, {'\n', "<br>"}};
    return " " + escaped(text, special) + " |";
  };
  const auto section = [&](std::string_view heading, std::span<const Line> lines) {
    std::string text =
        fmt::format("### {}\n\n| Formula | Shape |{}\n|---|---|{}\n", heading,
                    explanation.values ? " Value |" : "", explanation.values ? "---|" : "");
    for (const Line& line : lines) {
      const std::string meaning =
          line.meaning.text.empty() ? "" : ", which is " + line.meaning.text;
      text += fmt::format("|{} {} |{}\n", cell(equation(line) + meaning), line.value.shape(),
                          explanation.values ? cell(numbers(line)) : "");
    }
    return text;
  };
  return (explanation.columns ? fmt::format("{}\n\n", columns_note) : "") +
         sections(explanation, section);
}

std::string to_latex(const Explanation& explanation) {
  const auto section = [&](std::string_view heading, std::span<const Line> lines) {
    std::string text = fmt::format("\\paragraph{{{}}}\n\\begin{{align*}}\n", heading);
    for (const Line& line : lines) {
      text += "  " + line.name.latex + " &";
      if (!line.meaning.text.empty()) text += "= " + line.meaning.latex + " ";
      if (!line.formula.text.empty())
        text += (line.role == Role::update ? "\\leftarrow " : "= ") + line.formula.latex;
      if (line.value.shape().rank() > 0) text += fmt::format(" && {}", line.value.shape());
      if (explanation.values) text += " \\\\\n  &= " + latex_numbers(line);
      text += &line == &lines.back() ? "\n" : " \\\\\n";
    }
    return text + "\\end{align*}\n";
  };
  return (explanation.columns ? fmt::format("{}\n\n", columns_note) : "") +
         sections(explanation, section);
}

}  // namespace tapegrad
