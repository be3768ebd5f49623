#include <algorithm>
#include <array>

#include <tapegrad/config.hpp>
#include <tapegrad/core/kernels/code.hpp>
#include <tapegrad/models/tools/export/c_text.hpp>
#include <tapegrad/models/tools/export/export.hpp>

namespace tapegrad {
namespace {

// log1p and expm1 cancel the rounding error of u against itself. erf is Taylor's series below 1,
// and erfc is Laplace's continued fraction above.
constexpr auto avr_maths = R"(/* avr-libc lacks these. They are as accurate as a float. */
#if defined(__AVR__) && !defined(TAPEGRAD_AVR_MATHS)
#define TAPEGRAD_AVR_MATHS
static inline double tapegrad_log1p(double x) {
  const double u = 1 + x;
  return u == 1 || u == INFINITY ? x : log(u) * (x / (u - 1));
}
static inline double tapegrad_expm1(double x) {
  const double u = exp(x);
  return u == 1 ? x : fabs(x) > 1 ? u - 1 : (u - 1) * (x / log(u));
}
static inline double tapegrad_erf(double x, int complement) {
  const double a = fabs(x);
  double t = a < 1 ? 0 : a;
  if (a < 1) {
    for (int k = 12; k >= 0; --k) t = 1.0 / (2 * k + 1) - t * x * x / (k + 1);
    t *= 1.1283791670955126 * x;
    return complement ? 1 - t : t;
  }
  for (int k = 48; k > 0; --k) t = a + 0.5 * k / t;
  t = 0.5641895835477563 * exp(-a * a) / t;
  return complement ? (x > 0 ? t : 2 - t) : (x > 0 ? 1 - t : t - 1);
}
#define log1p(x) tapegrad_log1p(x)
#define expm1(x) tapegrad_expm1(x)
#define erf(x) tapegrad_erf(x, 0)
#define erfc(x) tapegrad_erf(x, 1)
#define log1pf(x) ((float)log1p(x))
#define expm1f(x) ((float)expm1(x))
#define erff(x) ((float)erf(x))
#define erfcf(x) ((float)erfc(x))
#endif

)";

}  // namespace

std::string c_identifier(std::string_view text) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  std::string name(text.empty() || !is_letter(text[0]) ? "model_" : "");
  for (const char c : text) name += is_letter(c) || (c >= '0' && c <= '9') ? c : '_';
  return name;
}

std::string c::literal(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\' || c == '?') result += '\\';  // two ? may begin a trigraph
    result += c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c))
                                   : fmt::format("\\{:03o}", unsigned{c});
  }
  return result + '"';
}

std::string c::array(const std::string& name, const Tensor& values) {
  const bool single = values.dtype() == f32;
  std::string text =
      fmt::format("static const {} {}[{}] = {{", type_name(values.dtype()), name, values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    text += i % (single ? 6 : 4) == 0 ? "\n  " : " ";
    text += c_constant(values[i], single) + ',';
  }
  return text + "\n};\n";
}

std::string c::indented(std::string_view lines) {
  std::string text;
  for (std::size_t depth = 0; !lines.empty();) {
    const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
    depth -= line.starts_with('}');
    text.append(2 * depth, ' ').append(line);
    depth += line.ends_with("{\n");
    lines.remove_prefix(line.size());
  }
  return text;
}

std::string c::header(const std::string& name, const std::string& contents) {
  if (name != c_identifier(name)) {
    fail("export: the name {} is not a letter followed by letters, digits and _; try {}",
         literal(name), c_identifier(name));
  }
  const bool lacks_on_avr =
      std::ranges::any_of(std::array{"= log1p", "= expm1", "= erf"},
                          [&](const char* call) { return contents.contains(call); });
  // The guard depends on the contents, so a second model of the same name cannot pass for the
  // first.
  return fmt::format(
      "/* Written by tapegrad {0}. C99 or C++; link with -lm, and do not use -ffast-math.\n"
      "   Nothing here allocates or keeps state, so any number of threads may call it. */\n"
      "#ifndef TAPEGRAD_{1}_{2:X}\n#define TAPEGRAD_{1}_{2:X}\n\n#include "
      "<math.h>\n\n{3}\n#endif\n",
      version, name, std::hash<std::string>{}(contents),
      (lacks_on_avr ? avr_maths : "") + contents);
}

}  // namespace tapegrad
