#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include <tapegrad/models/tools/explain/notation.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad::explaining {
namespace {

std::string latex_text(std::string_view text) {
  static const std::map<char, const char*> special{{'\\', "\\textbackslash{}"},
                                                   {'^', "\\textasciicircum{}"},
                                                   {'~', "\\textasciitilde{}"},
                                                   {'<', "\\textless{}"},
                                                   {'>', "\\textgreater{}"},
                                                   {'|', "\\textbar{}"},
                                                   {'{', "\\{"},
                                                   {'}', "\\}"},
                                                   {'%', "\\%"},
                                                   {'_', "\\_"},
                                                   {'$', "\\$"},
                                                   {'&', "\\&"},
                                                   {'#', "\\#"}};
  return "\\text{" + escaped(text, special) + "}";
}

}  // namespace

std::string escaped(std::string_view text, const std::map<char, const char*>& replacements) {
  std::string result;
  for (const char c : text) replacements.contains(c) ? result += replacements.at(c) : result += c;
  return result;
}

// A letter and digits, such as W1, are a symbol and its subscript. Any other name is text.
Maths symbol(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, ' ');
  const bool is_letter = !name.empty() && std::isalpha(static_cast<unsigned char>(name[0]));
  if (!is_letter || name.find_first_not_of("0123456789", 1) != std::string::npos)
    return {name, latex_text(name)};
  return {name, name.size() == 1 ? name : fmt::format("{}_{{{}}}", name[0], name.substr(1))};
}

Maths derivative(const Maths& of, const Maths& by) {
  return {fmt::format("d{}/d{}", of.text, by.text),
          fmt::format(R"(\frac{{\partial {}}}{{\partial {}}})", of.latex, by.latex)};
}

// Six digits, or a small fraction where they would not be exact.
Maths numeral(double value) {
  const std::string digits = fmt::format("{:.6g}", value);
  if (!std::isfinite(value)) return {digits, latex_text(digits)};
  const auto is_near = [&](double other) { return std::abs(other / value - 1) < 1e-7; };
  for (int below = 3; below < 1000 && value != 0 && !is_near(std::strtod(digits.c_str(), nullptr));
       ++below) {
    const double above = std::round(value * below);
    if (std::abs(above) < 100 && is_near(above / below))
      return {fmt::format("{}/{}", above, below),
              fmt::format(R"(\tfrac{{{}}}{{{}}})", above, below)};
  }
  const std::size_t e = digits.find('e');
  if (e == std::string::npos) return {digits, digits};
  return {digits, fmt::format(R"({} \cdot 10^{{{}}})", digits.substr(0, e),
                              std::stoi(digits.substr(e + 1)))};
}

Writer::Phrase Writer::compose(Binding binding, const char* text, const char* latex, const Maths& a,
                               const Maths& b) {
  return {{fmt::format(fmt::runtime(text), a.text, b.text),
           fmt::format(fmt::runtime(latex), a.latex, b.latex)},
          binding};
}

Writer::Phrase Writer::enclosed(const Phrase& inner, Binding loosest) {
  return inner.binding >= loosest ? inner
                                  : compose(Binding::atom, "({})", R"(\left({}\right))", inner);
}

Writer::Phrase Writer::phrase(Var term) {
  if (!terms.is_named(term)) return spelled_out(term);
  mentioned.push_back(term);
  const Maths& name = terms.names.at(term.index());
  return {name, name.text.find('/') == std::string::npos ? Binding::atom : Binding::product};
}

// A matrix product beside * is put in brackets, which spares the reader a rule.
Writer::Phrase Writer::operand(Var term, Binding loosest) {
  const Phrase inner = phrase(term);
  const bool beside_times = loosest == Binding::product && inner.binding == Binding::matmul;
  return enclosed(inner, beside_times ? Binding::atom : loosest);
}

// In a matrix product, a vector is a row or a column, whichever fits.
Writer::Phrase Writer::factor(Var term, Binding loosest) {
  if (terms.is(term, &transpose_op))
    return compose(Binding::power, "{}^T", R"({}^{{\top}})", factor(term.input(0), Binding::atom));
  const bool is_vector = terms.is(term, &reshape_op) && term.input(0).shape().rank() == 1 &&
                         (term.shape().cols() == 1 || term.shape().rows() == 1);
  return operand(is_vector ? term.input(0) : term, loosest);
}

Writer::Phrase Writer::spelled_out(Var term) {
  using enum Binding;
  const Op* op = &term.op();
  const std::vector<Var> x = terms.operands(term);
  if (op == &number_op) {
    const Maths digits = numeral(term.item());
    const bool is_compound = digits.text.find_first_of("/e") != std::string::npos;
    return {digits, digits.text[0] == '-' ? sum : is_compound ? product : atom};
  }
  struct Infix {
    const Op* op;
    const char *text, *latex;
    Binding binding, left, right;
  };
  const bool scales = x.size() == 2 && (x[0].size() == 1 || x[1].size() == 1);
  for (const Infix& infix : std::initializer_list<Infix>{
           {binary<Add>, "{} + {}", "{} + {}", sum, sum, sum},
           {binary<Subtract>, "{} - {}", "{} - {}", sum, sum, product},
           {binary<Multiply>, "{} * {}", scales ? R"({} \cdot {})" : R"({} \odot {})", product,
            product, product},
           {binary<Divide>, "{} / {}", "{} / {}", product, product, power},
           {binary<Pow>, "{}^{}", "{}^{{{}}}", power, atom, atom},
           {binary<Less>, "{} < {}", "{} < {}", comparison, sum, sum},
           {binary<LessEqual>, "{} <= {}", R"({} \le {})", comparison, sum, sum},
           {binary<Equal>, "{} == {}", "{} = {}", comparison, sum, sum},
           {binary<NotEqual>, "{} != {}", R"({} \ne {})", comparison, sum, sum}}) {
    if (infix.op != op) continue;
    const Phrase left = operand(x[0], infix.left);
    const bool plain_product = op == binary<Subtract> && x[1].op().kind == Kind::matmul;
    return compose(infix.binding, infix.text, infix.latex, left,
                   operand(x[1], plain_product ? matmul : infix.right));
  }
  if (op == unary<Negate>) return compose(sum, "-{}", "-{}", operand(x[0], product));
  if (op == unary<Square>) return compose(power, "{}^2", "{}^{{2}}", operand(x[0], atom));
  if (op == &transpose_op) return compose(power, "{}^T", R"({}^{{\top}})", operand(x[0], atom));
  if (op->kind == Kind::matmul) {  // (A B)^T = B^T A^T, so columns only swap the factors
    const Phrase left = factor(x[columns ? 1 : 0], matmul);
    return compose(matmul, "{} {}", R"({} \, {})", left, factor(x[columns ? 0 : 1], power));
  }
  if (op == &reshape_op || op == &broadcast_op) {
    const Shape from = x[0].shape(), to = term.shape();
    const bool only_leading_ones =
        from.size() == to.size() && broadcast_shapes(from, to).value_or(0).size() == to.size();
    const bool is_vector_product = x[0].op().kind == Kind::matmul && !terms.is_named(x[0]) &&
                                   op == &reshape_op && to.rank() == 1 && from.cols() == 1;
    if (only_leading_ones || is_vector_product) return phrase(x[0]);
  }
  const std::string_view name = op->name;
  if (op->kind == Kind::reduction && (name == "half_sse" || name == "mse")) {
    const Phrase prediction = operand(x[0], sum);
    const Phrase squares = compose(power, "({} - {})^2", R"(\left({} - {}\right)^{{2}})",
                                   prediction, operand(x[1], product));
    if (name == "mse") return compose(atom, "mean({})", R"(\text{{mean}}\left({}\right))", squares);
    return compose(product, "1/2 * sum({})", R"(\tfrac{{1}}{{2}} \sum {})", squares);
  }
  return call(term);
}

// Any other op, a user's included, is a function of that name.
Writer::Phrase Writer::call(Var term) {
  Maths list;
  const auto append = [&](const Maths& item) {
    list = list.text.empty() ? item : compose({}, "{}, {}", "{}, {}", list, item);
  };
  for (const Var x : terms.operands(term)) append(phrase(x));
  for (const std::string& setting : settings(term)) append({setting, latex_text(setting)});
  return compose(Binding::atom, "{}({})", R"({}\left({}\right))", symbol(term.op().name), list);
}

// Axes are counted from the end at which shapes line up, so unwritten axes of size 1 do not count.
std::vector<std::string> Writer::settings(Var term) const {
  const Op* op = &term.op();
  const Shape from = term.input(0).shape(), to = term.shape();
  const Attributes attributes = term.attributes();
  const auto axis = [&](std::size_t position) {
    const auto from_end = static_cast<int>(from.rank() - position);
    return columns ? from_end - 1 : -from_end;
  };
  const std::string along = fmt::format("axis={}", axis(attributes.axis));
  if (op == &concat_op || op == &gather_op) return {along};
  if (op == &scatter_op) return {along, fmt::format("size={}", to[attributes.axis])};
  if (op == &slice_op || op == &embed_op) {
    const std::size_t count = (op == &slice_op ? to : from)[attributes.axis];
    std::string range =
        fmt::format("{}:{}", attributes.start, attributes.start + count * attributes.step);
    if (attributes.step != 1) range += fmt::format(":{}", attributes.step);
    if (op == &slice_op) return {range, along};
    return {range, along, fmt::format("size={}", to[attributes.axis])};
  }
  if (op == &reshape_op || op == &broadcast_op) {
    std::vector<std::size_t> sizes = to.to_vector();
    if (columns) std::ranges::reverse(sizes);
    return {to_string(Shape(sizes))};
  }
  if (op->kind != Kind::reduction || to.size() == 1) return {};
  std::vector<int> axes;
  for (std::size_t i = 0; i < from.rank(); ++i) {
    if (from[i] != to.aligned(Shape::max_rank - from.rank() + i)) axes.push_back(axis(i));
  }
  const std::string list = fmt::to_string(fmt::join(axes, ", "));
  return {axes.size() == 1 ? "axis=" + list : "axis=(" + list + ")"};
}

}  // namespace tapegrad::explaining
