// Compiles and runs exported code, with every warning an error.
#pragma once

#include <tapegrad/core/tensor/tensor.hpp>

#include "support/shell.hpp"

inline const std::string as_c = "${CC:-cc} -std=c99", as_cpp = "${CXX:-c++} -x c++ -std=c++11";

// The standard output of the program made from these files of the folder.
inline std::string run_c(const Scratch& folder, const std::string& compiler,
                         const std::string& files = "main.c") {
  const Ran ran = shell(fmt::format("{} -pedantic -Wall -Wextra -Wconversion -Werror {} -o program "
                                    "-lm && ./program",
                                    compiler, files),
                        folder.path);
  INFO(ran.err.substr(0, 3000));
  REQUIRE(ran.status == 0);
  return ran.out;
}

// Reads the next tensor from raw doubles.
inline tg::Tensor take(std::string_view& bytes, const tg::Shape& shape) {
  std::vector<double> values(shape.size());
  const std::size_t size = values.size() * sizeof(double);
  REQUIRE(bytes.size() >= size);
  bytes.copy(reinterpret_cast<char*>(values.data()), size);
  bytes.remove_prefix(size);
  return {shape, values};
}

// A C program whose blocks read their inputs from the file "in", and print raw doubles.
struct Driver {
  std::string headers, blocks, inputs;

  void feed(const tg::Tensor& x) {
    const tg::Tensor doubles = x.to(tg::f64);
    inputs.append(static_cast<const char*>(doubles.data()), x.size() * sizeof(double));
  }

  // Prints the function's status, then its results.
  void call(const std::string& name, const std::vector<tg::Tensor>& arguments,
            const std::vector<tg::Tensor>& results) {
    const char* type = arguments[0].dtype() == tg::f32 ? "float" : "double";
    std::string before, list, after;
    for (std::size_t i = 0; i < arguments.size() + results.size(); ++i) {
      const bool is_input = i < arguments.size();
      const tg::Tensor& x = is_input ? arguments[i] : results[i - arguments.size()];
      const std::string each = fmt::format("for (i = 0; i < {}; ++i)", x.size());
      before += fmt::format("static {} a{}[{}];\n", type, i, x.size() + 1);
      list += fmt::format("{}a{}", i > 0 ? ", " : "", i);
      if (is_input) feed(x), before += fmt::format("{} a{}[i] = ({})get();\n", each, i, type);
      if (!is_input) after += fmt::format("{} put((double)a{}[i]);\n", each, i);
    }
    blocks += fmt::format("{{\n{}put({}({}));\n{}}}\n", before, name, list, after);
  }

  std::string run(const std::string& compiler) const {
    const Scratch folder;
    tg::write_atomically(folder / "in", inputs);
    tg::write_atomically(folder / "all.h", headers);
    tg::write_atomically(folder / "main.c", R"(#include "all.h"
#include <stdio.h>
static FILE *in;
static double get(void) { double x; return fread(&x, sizeof x, 1, in) ? x : 0; }
static void put(double x) { fwrite(&x, sizeof x, 1, stdout); }
int main(void) { long i; in = fopen("in", "rb");
)" + blocks + "return fclose(in); }\n");
    return run_c(folder, compiler);
  }
};
