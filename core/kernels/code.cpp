#include <cmath>

#include <fmt/args.h>
#include <fmt/format.h>

#include <tapegrad/core/kernels/code.hpp>

namespace tapegrad {
namespace {
thread_local Code::Writer* writer = nullptr;
}

std::string c_constant(double value, bool single_precision) {
  if (single_precision) value = static_cast<float>(value);
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  // The shortest decimal that reads back as the same number.
  std::string text =
      single_precision ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return single_precision ? text + "f" : text;
}

Code::Writer::Writer(bool single_precision) : single(single_precision) { writer = this; }

Code::Writer::~Writer() { writer = nullptr; }

Code Code::Writer::input(const std::string& expression) {
  const Code result(Mask{count++});
  statements +=
      fmt::format("const {} {} = {};\n", single ? "float" : "double", result.name(), expression);
  return result;
}

Code::Code(double constant) : Code(writer->input(c_constant(constant, writer->single))) {}

Code Code::write(const char* form, std::initializer_list<Code> operands) {
  std::string pattern = form;
  if (const auto suffix = pattern.find("{f}"); suffix != std::string::npos) {
    pattern.replace(suffix, 3, writer->single ? "f" : "");
  }
  fmt::dynamic_format_arg_store<fmt::format_context> names;
  for (const Code operand : operands) names.push_back(operand.name());
  // The result of a test is an int, which C takes as a condition with no conversion. It is not
  // const, because Clang warns of a constant operand to && and ||.
  const bool is_test =
      pattern.find_first_of("<=&|!") != std::string::npos || pattern.starts_with("isnan");
  if (!is_test) return writer->input(fmt::vformat(pattern, names));
  const Code flag(Mask{writer->count++});
  writer->statements += fmt::format("int {} = {};\n", flag.name(), fmt::vformat(pattern, names));
  return flag;
}

}  // namespace tapegrad
