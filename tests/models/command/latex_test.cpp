#include <clocale>

#include <tapegrad/tapegrad.hpp>

#include "support/shell.hpp"

namespace {

std::string of_strange_names() {
  const auto f = [] {
    const tg::Var a = tg::variable(0.25).named("θ"),
                  b = tg::Var(tg::Random(0).normal({12, 12})).named("größe 重");
    return sum(sin(1e-7 * a * b));
  };
  return to_latex(tg::explain(f, {.values = true}));
}

}  // namespace

TEST_CASE("LaTeX compiles with pdflatex, and stays on the page") {
  if (shell("command -v pdflatex").status != 0)
    return fmt::print("SKIPPED: LaTeX (needs pdflatex)\n");
  const Scratch folder;
  const std::string body =
      of_strange_names() +
      shell(
          "tapegrad explain xor --values --format latex; "
          "tapegrad explain mlp --hidden 9,9 --activation gelu --values --batch 6 --format latex")
          .out;
  CHECK_THAT(body, Has("\\theta") && Has("softmax"));
  tg::write_atomically(folder / "a.tex",
                       "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n" + body +
                           "\\end{document}\n");
  const Ran ran = shell("pdflatex -interaction=nonstopmode a.tex", folder.path);
  INFO(ran.out);
  CHECK(ran.status == 0);
  CHECK_THAT(ran.out, !Has("Overfull"));
}

TEST_CASE("LaTeX does not depend on the locale") {
  const std::string plain = of_strange_names();
  if (!std::setlocale(LC_ALL, "de_DE.UTF-8"))
    return fmt::print("SKIPPED: locales (needs de_DE.UTF-8)\n");
  const std::string german = of_strange_names();
  std::setlocale(LC_ALL, "C");
  CHECK_THAT(plain, Has("= 0.25"));
  CHECK(german == plain);
}
