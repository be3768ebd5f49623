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

// A matrix is written three columns at a time, so that a line can break between them.
std::string latex_numbers(const Line& line) {
  if (line.value.size() == 1) return explaining::numeral(line.value[0]).latex;
  const std::string text = numbers(line);
  std::vector<std::string> blocks(1);
  for (std::size_t at = 0, column = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_of("[], \n", at), text.size());
    if (const std::string word = text.substr(at, end - at); !word.empty()) {
      blocks.resize(std::max(blocks.size(), column / 3 + 1));
      std::string& block = blocks[column / 3];
      block += column++ % 3 > 0 ? " & " : block.empty() ? "" : " \\\\ ";
      block += word == "..." ? "\\cdots" : explaining::numeral(explaining::number_in(word)).latex;
      if (word == "..." && column == 1) {  // rows that are left out
        for (std::string& other : std::span(blocks).subspan(1)) other += " \\\\ \\cdots";
      }
    }
    if (text[end] == '\n') column = 0;
    at = end + 1;
  }
  std::string cells;
  for (const std::string& block : blocks) {
    cells += fmt::format(R"(\left{} \begin{{matrix}} {} \end{{matrix}} \right{})",
                         cells.empty() ? "[" : ".", block,
                         &block == &blocks.back() ? "]" : R"(. \; \allowbreak )");
  }
  return line.value.shape().rank() == 2 && line.value.shape().cols() == 1 ? cells + "^{\\top}"
                                                                          : cells;
}

// TeX breaks a line inside ( and ), but not inside \left( and \right).
std::string breakable(std::string latex) {
  for (const std::string_view sized : {"\\left(", "\\right)"}) {
    for (std::size_t at = 0; (at = latex.find(sized, at)) != std::string::npos;)
      latex.erase(at, sized.size() - 1);
  }
  return latex;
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
    std::string text = fmt::format("\\subsubsection*{{{}}}\n\\begin{{flushleft}}\n", heading);
    for (const Line& line : lines) {
      text += R"(\hangindent=2em $\displaystyle )" + line.name.latex;
      if (!line.meaning.text.empty()) text += " = " + breakable(line.meaning.latex);
      if (!line.formula.text.empty())
        text +=
            (line.role == Role::update ? " \\leftarrow " : " = ") + breakable(line.formula.latex);
      if (explanation.values) text += " = " + latex_numbers(line);
      text +=
          line.value.shape().rank() > 0 ? fmt::format("$ \\quad ${}$", line.value.shape()) : "$";
      text += " \\par\\medskip\n";
    }
    return text + "\\end{flushleft}\n";
  };
  return (explanation.columns ? fmt::format("{}\n\n", columns_note) : "") +
         sections(explanation, section);
}

}  // namespace tapegrad
