// Keeps README.md and docs/*.md true: their C++ is compiled, their commands print what is shown,
// and their links lead somewhere.
#include <algorithm>
#include <regex>
#include <span>
#include <sstream>

#include <fmt/ranges.h>

#include "support/shell.hpp"

namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

fs::path root() { return fs::path(TESTS_DIR).parent_path(); }

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);)
    lines.push_back(line.erase(line.find_last_not_of(" \r") + 1));
  return lines;
}

Lines without_layout(Lines lines) {
  for (std::string& line : lines) line.erase(0, line.find_first_not_of(' '));
  std::erase(lines, "");
  return lines;
}

// Whether the lines are equal, where `gap` in `shown` stands for any number of them.
bool matches(std::span<const std::string> shown, std::span<const std::string> actual,
             const std::string& gap) {
  if (shown.empty()) return actual.empty();
  if (shown[0] != gap) {
    return !actual.empty() && shown[0] == actual[0] &&
           matches(shown.subspan(1), actual.subspan(1), gap);
  }
  for (std::size_t skipped = 0; skipped <= actual.size(); ++skipped) {
    if (matches(shown.subspan(1), actual.subspan(skipped), gap)) return true;
  }
  return false;
}

struct Page {
  struct Block {
    std::string language, place;
    Lines lines{};
  };
  fs::path path;
  std::vector<Block> blocks;
  Lines prose;

  explicit Page(fs::path file) : path(std::move(file)) {
    std::size_t number = 0, fence = std::string::npos;  // the indent of the open fence
    for (const std::string& line : lines_of(tg::read_file(path))) {
      ++number;
      const std::size_t indent = line.find_first_not_of(' ');
      const bool inside = fence != std::string::npos;
      if (!line.empty() && line.substr(indent, 3) == "```") {
        fence = inside ? std::string::npos : indent;
        if (!inside)
          blocks.push_back({line.substr(indent + 3), fmt::format("{}:{}", path.string(), number)});
      } else if (inside) {
        blocks.back().lines.push_back(line.substr(std::min(fence, line.size())));
      } else {
        prose.push_back(line);
      }
    }
  }

  bool has_heading(const std::string& anchor) const {
    return std::ranges::any_of(prose, [&](const std::string& line) {
      if (!line.starts_with('#')) return false;
      std::string slug;
      for (const unsigned char c : line.substr(line.find(' ') + 1)) {
        if (c == ' ') slug += '-';
        if (std::isalnum(c) || c == '-' || c == '_') slug += static_cast<char>(std::tolower(c));
      }
      return slug == anchor;
    });
  }
};

std::vector<Page> pages() {
  std::vector<Page> all;
  for (const fs::path& folder : {root(), root() / "docs"}) {
    for (const fs::path& path : fs::directory_iterator(folder)) {
      if (folder == root() ? path.filename() == "README.md" : path.extension() == ".md")
        all.emplace_back(path);
    }
  }
  REQUIRE(!all.empty());
  return all;
}

// Its status is that of the first program in a pipe to fail. Being cut short by `head` is no
// failure.
Ran run(const std::string& command, const fs::path& folder) {
  const Scratch script;
  tg::write_atomically(
      script / "run",
      "set -o pipefail\nhead() { command head \"$@\"; cat >/dev/null; }\n" + command);
  return shell(
      fmt::format("PATH='{}/examples':$PATH bash '{}'", BUILD_DIR, (script / "run").string()),
      folder);
}

// A page's commands share one scratch folder, from which the project's folders can be read.
void run_commands(const Page& page) {
  const Scratch folder;
  for (const char* name : {"examples", "models", "tests"})
    fs::create_directory_symlink(root() / name, folder / name);
  const auto is_command = [](const std::string& line) { return line.starts_with("$ "); };
  for (const auto& [language, place, lines] : page.blocks) {
    if (language != "console") continue;
    for (auto line = lines.begin(); line != lines.end();) {
      INFO(place << ": " << *line);
      REQUIRE(is_command(*line));
      const Ran ran = run(line->substr(2), folder.path);
      if (ran.err.contains("seeds_dataset.txt")) {
        NEEDS_DATA("seeds_dataset.txt");
      }
      const auto next = std::find_if(line + 1, lines.end(), is_command);
      INFO("it printed:\n" << ran.out << "and on standard error:\n" << ran.err);
      CHECK(matches({line + 1, next}, lines_of(ran.out), "..."));
      CHECK(ran.status == 0);
      line = next;
    }
  }
}

}  // namespace

TEST_CASE("a gap stands for any lines, and nothing else is forgiven") {
  const Lines actual{"a", "b", "c"};
  CHECK(matches(Lines{"a", "...", "c"}, actual, "..."));
  CHECK(matches(Lines{"...", "b", "..."}, actual, "..."));
  CHECK(!matches(Lines{"a", "c"}, actual, "..."));
  CHECK(!matches(Lines{"a", "b"}, actual, "..."));
  CHECK(!matches(Lines{"...", "c", "...", "a"}, actual, "..."));
}

TEST_CASE("a command that prints and then crashes has failed, in a pipe too") {
  CHECK(run("echo fine | head -1", ".").status == 0);
  CHECK(run("sh -c 'echo fine; kill -SEGV $$' | head -1", ".").status != 0);
}

TEST_CASE("C++ in the docs is an excerpt of code that is built and run") {
  std::vector<Lines> sources;
  for (const char* folder : {"core", "ops", "optim", "models", "examples", "tests"}) {
    for (const fs::path& path : fs::recursive_directory_iterator(root() / folder)) {
      const bool is_code = path.extension() == ".cpp" || path.extension() == ".hpp";
      if (is_code && path.parent_path().filename() != "fuzz")
        sources.push_back(without_layout(lines_of(tg::read_file(path))));
    }
  }
  const std::string gap = "// ...";
  for (const Page& page : pages()) {
    for (const auto& [language, place, lines] : page.blocks) {
      if (language != "cpp") continue;
      Lines shown = without_layout(lines);
      INFO(place << " is in no source file:\n" << fmt::to_string(fmt::join(shown, "\n")));
      shown.insert(shown.begin(), gap);
      shown.push_back(gap);
      CHECK(std::ranges::any_of(sources, [&](const Lines& s) { return matches(shown, s, gap); }));
    }
  }
}

TEST_CASE("commands in the docs print what is shown") {
  for (const Page& page : pages()) run_commands(page);
}

TEST_CASE("relative links in the docs resolve") {
  const std::regex code("`[^`]*`"), link(R"(\]\(([^):# ]*)(#([^) ]*))?\))");
  for (const Page& page : pages()) {
    for (const std::string& line : page.prose) {
      const std::string text = std::regex_replace(line, code, "");
      for (std::sregex_iterator found(text.begin(), text.end(), link), end; found != end; ++found) {
        INFO(page.path.string() << ": " << found->str());
        const fs::path target =
            found->length(1) > 0 ? page.path.parent_path() / found->str(1) : page.path;
        CHECK(fs::exists(target));
        if (found->length(3) > 0 && target.extension() == ".md" && fs::exists(target))
          CHECK(Page(target).has_heading(found->str(3)));
      }
    }
  }
}
