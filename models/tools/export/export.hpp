// Models and functions as C99 headers that need nothing but libm; see docs/export.md.
#pragma once

#include <tapegrad/models/kit/model.hpp>

namespace tapegrad {

// The header defines  int NAME_predict(const double *x, double *y).
std::string export_c(const std::string& name, const Model& model);

// The nearest valid name: "my-model" becomes "my_model".
std::string c_identifier(std::string_view text);

namespace c {
using Function = FunctionRef<std::vector<Var>(std::span<const Var>)>;
// The constants that the function reads, and its definition.
std::string definition(const std::string& name, Function function, std::span<const Shape> inputs,
                       Dtype dtype);
// A whole file around the contents.
std::string header(const std::string& name, const std::string& contents);
}  // namespace c

// The header defines  int NAME(const T *x0, ..., T *y0, ...),  with an array for each argument and
// result. The function takes Vars of these shapes, and returns a Var or a vector or array of them.
template <class F, std::size_t N>
std::string export_c(const std::string& name, F&& function, const Shape (&inputs)[N],
                     Dtype dtype = f64) {
  const auto call = [&](std::span<const Var> x) {
    const auto y = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return function(x[I]...);
    }(std::make_index_sequence<N>{});
    if constexpr (std::convertible_to<decltype(y), Var>) {
      return std::vector<Var>(1, y);
    } else {
      return std::vector<Var>(y.begin(), y.end());
    }
  };
  return c::header(name, c::definition(name, call, inputs, dtype));
}

}  // namespace tapegrad
