#include <algorithm>
#include <bit>
#include <cmath>
#include <locale>

#include <fmt/ranges.h>

#include <tapegrad/models/kit/tables/text.hpp>
#include <tapegrad/models/tools/explain/notation.hpp>
#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/running.hpp>

namespace tapegrad::explaining {
namespace {

// pdflatex knows most accented letters of Latin-1, and Greek as maths. The rest are spelled U+1234.
std::string for_pdflatex(std::string_view text) {
  // clang-format off
  static constexpr std::array greek{  // from U+0391
      "A", "B", "\\Gamma", "\\Delta", "E", "Z", "H", "\\Theta", "I", "K", "\\Lambda", "M", "N", "\\Xi",
      "O", "\\Pi", "P", "?", "\\Sigma", "T", "\\Upsilon", "\\Phi", "X", "\\Psi", "\\Omega", "I", "Y",
      "\\alpha", "\\epsilon", "\\eta", "\\iota", "\\upsilon", "\\alpha", "\\beta", "\\gamma", "\\delta",
      "\\epsilon", "\\zeta", "\\eta", "\\theta", "\\iota", "\\kappa", "\\lambda", "\\mu", "\\nu", "\\xi",
      "o", "\\pi", "\\rho", "\\varsigma", "\\sigma", "\\tau", "\\upsilon", "\\phi", "\\chi", "\\psi", "\\omega"};
  // clang-format on
  std::string result;
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    const auto lead = static_cast<unsigned char>(text[0]);
    length = std::clamp<std::size_t>(std::countl_one(lead), 1, text.size());
    std::uint32_t code = length == 1 ? lead : lead & 0xffU >> length;
    for (const char next : text.substr(1, length - 1)) code = code << 6 | (next & 0x3f);
    if (code < 0x7f || (length == 2 && code >= 0xc0 && code <= 0xff && (code | 0x20) != 0xf0 &&
                        (code | 0x20) != 0xfe)) {
      result += text.substr(0, length);
    } else {
      result += code - 0x391 < greek.size() ? fmt::format("${}$", greek[code - 0x391])
                                            : fmt::format("[U+{:04X}]", code);
    }
  }
  return result;
}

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
  return "\\text{" + for_pdflatex(escaped(text, special)) + "}";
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
  const bool is_letter = !name.empty() && std::isalpha(name[0], std::locale::classic());
  if (!is_letter || name.find_first_not_of("0123456789", 1) != std::string::npos)
    return {name, latex_text(name)};
  return {name, name.size() == 1 ? name : fmt::format("{}_{{{}}}", name[0], name.substr(1))};
}

Maths derivative(const Maths& of, const Maths& by) {
  return {fmt::format("d{}/d{}", of.text, by.text),
          fmt::format(R"(\frac{{\partial {}}}{{\partial {}}})", of.latex, by.latex)};
}

double number_in(std::string_view text) {
  double value = 0;
  detail::read_double(text, value);
  return value;
}

// Six digits, or a small fraction where they would not be exact.
Maths numeral(double value) {
  const std::string digits = fmt::format("{:.6g}", value);
  if (!std::isfinite(value)) return {digits, latex_text(digits)};
  const auto is_near = [&](double other) { return std::abs(other / value - 1) < 1e-7; };
  for (int below = 3; below < 1000 && value != 0 && !is_near(number_in(digits)); ++below) {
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
  return {name, name.text.contains('/') ? Binding::product : Binding::atom};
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
  if (terms.is(term, &broadcast_op) && term.input(0).shape().rank() >= 2)
    return factor(term.input(0), loosest);  // the same matrix for each of a batch
  const bool is_vector = terms.is(term, &reshape_op) && term.input(0).shape().rank() == 1 &&
                         (term.shape().cols() == 1 || term.shape().rows() == 1);
  return operand(is_vector ? term.input(0) : term, loosest);
}

Writer::Phrase Writer::spelled_out(Var term) {
  using enum Binding;
  const Op* op = &term.op();
  const std::vector<Var> x = terms.operands(term);
  if (terms.labels.contains(term.index())) return {terms.labels.at(term.index())};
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
    const bool regroups_image = op == &reshape_op && std::max(from.rank(), to.rank()) == 4;
    const bool is_first_state =
        terms.is_named(term) && terms.names.at(term.index()).text.ends_with(']');
    if (is_first_state && terms.equals(terms.unstretched(x[0]), 0)) return {numeral(0)};
    if (only_leading_ones || is_vector_product || regroups_image) return phrase(x[0]);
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

bool Writer::is_onehot(Var term) const {
  return &term.op() == &scatter_op && terms.equals(terms.unstretched(term.input(0)), 1);
}

// Any other op, a user's included, is a function of that name.
Writer::Phrase Writer::call(Var term) {
  Maths list;
  const auto append = [&](const Maths& item) {
    list = list.text.empty() ? item : compose({}, "{}, {}", "{}, {}", list, item);
  };
  std::vector<Var> operands = terms.operands(term);
  if (Terms::gathers_steps(term)) operands.resize(1);
  if (is_onehot(term)) operands.erase(operands.begin());
  for (const Var x : operands) append(phrase(x));
  for (const std::string& setting : settings(term)) append({setting, latex_text(setting)});
  return compose(Binding::atom, "{}({})", R"({}\left({}\right))",
                 symbol(is_onehot(term) ? "onehot" : term.op().name), list);
}

// Axes are counted from the end at which shapes line up, so unwritten axes of size 1 do not count.
std::vector<std::string> Writer::settings(Var term) const {
  const Op* op = &term.op();
  const Shape from = term.input(op->forward ? 1 : 0).shape(), to = term.shape();
  const auto range = term.settings().as<SliceRange>();
  const std::string_view name = op->name;
  const auto axis = [&](std::size_t position) {
    const auto from_end = static_cast<int>(std::max<std::size_t>(from.rank(), 1) - position);
    return columns ? from_end - 1 : -from_end;
  };
  const std::string along = fmt::format("axis={}", axis(range.axis));
  if (is_onehot(term) || (op->forward && (name == "softmax" || name == "cross_entropy"))) {
    if (range.axis + 1 == to.rank()) return {};  // the classes of each example
    return {along};
  }
  if (op == &concat_op || op == &gather_op || op == &cumsum_op) {
    if (op == &cumsum_op && term.settings().as<Running>().is_reversed) return {along, "reversed"};
    return {along};
  }
  if (op == &unfold_op || op == &fold_op) {
    const auto patch = term.settings().as<Patches>();
    const std::string size = fmt::format("{}x{}", patch.height, patch.width);
    if (patch.stride == 1) return {size};
    return {size, fmt::format("stride={}", patch.stride)};
  }
  if (op == &scatter_op) return {along, fmt::format("size={}", to[range.axis])};
  if (op == &slice_op || op == &embed_op) {
    const Shape& small = op == &slice_op ? to : from;
    std::string part = std::to_string(range.start);
    if (small.rank() > 0) part += fmt::format(":{}", range.start + small[range.axis] * range.step);
    if (range.step != 1) part += fmt::format(":{}", range.step);
    if (op == &slice_op) return {part, along};
    return {part, along, fmt::format("size={}", to[range.axis])};
  }
  if (op == &reshape_op || op == &broadcast_op) {
    std::vector<std::size_t> sizes = to.to_vector();
    if (columns) std::ranges::reverse(sizes);
    return {to_string(Shape(sizes))};
  }
  if ((op->kind != Kind::reduction && name != "norm") || to.size() == 1) return {};
  std::vector<int> axes;
  for (std::size_t i = 0; i < from.rank(); ++i) {
    if (from[i] != to.aligned(Shape::max_rank - from.rank() + i)) axes.push_back(axis(i));
  }
  const std::string list = fmt::to_string(fmt::join(axes, ", "));
  return {axes.size() == 1 ? "axis=" + list : "axis=(" + list + ")"};
}

}  // namespace tapegrad::explaining
