// Keeps docs/architecture.md true.
#include <regex>

#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"

namespace fs = std::filesystem;

TEST_CASE("includes point only up the table of folders") {
  const fs::path root = fs::path(TESTS_DIR).parent_path();
  const std::string page = tg::read_file(root / "docs/architecture.md");
  const auto row_of = [&](fs::path file) {
    if (file == "core/op.hpp" || file == "core/tape.hpp") file = "core/var.hpp";
    std::size_t row = page.find(fmt::format("\n| `{}`", file.string()));
    while (row == std::string::npos && !(file = file.parent_path()).empty())
      row = page.find(fmt::format("\n| `{}/`", file.string()));
    return row;
  };
  const std::regex include("#include <tapegrad/(\\w+/.*)>");
  std::size_t evening = 0;
  for (const char* folder : {"core", "ops", "optim", "models"}) {
    for (const fs::path& path : fs::recursive_directory_iterator(root / folder)) {
      if (fs::is_directory(path)) continue;
      const std::string text = tg::read_file(path);
      if (path.parent_path() == root / "core") evening += std::ranges::count(text, '\n');
      for (std::sregex_iterator found(text.begin(), text.end(), include), end; found != end;
           ++found) {
        INFO(path << " includes " << found->str(1));
        CHECK(row_of(found->str(1)) <= row_of(path.lexically_relative(root)));
      }
    }
  }
  CHECK(evening < 800);
}

TEST_CASE("the step that the page follows") {
  const tg::Parameter w(tg::Tensor({1, 1}, {0.5})), b(tg::Tensor({1}, {0}));
  const auto step = [&](tg::Var x, tg::Var target) {
    const tg::Var loss = half_sse(tanh(matmul(x, w) + b), target);
    const auto [dw, db] = grad(loss, {w, b});
    w.assign(fma(-0.1, dw, w));
    b.assign(fma(-0.1, db, b));
    return loss;
  };
  tg::compile(step)(tg::Tensor({1, 1}, {2}), tg::Tensor({1, 1}, {0}));
  const double slope = std::tanh(1) * (1 - std::pow(std::tanh(1), 2));
  CHECK(w.item() == Approx(0.5 - 0.1 * 2 * slope));
  CHECK(b.item() == Approx(-0.1 * slope));
}
