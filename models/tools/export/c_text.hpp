// The pieces of C source that exported headers are made of.
#pragma once

#include <string>
#include <string_view>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad::c {

inline const char* type_name(Dtype dtype) { return dtype == f32 ? "float" : "double"; }

// A string literal of plain ASCII that holds exactly these bytes.
std::string literal(std::string_view text);
// The definition of a constant array that holds exactly these values.
std::string array(const std::string& name, const Tensor& values);
// Two spaces before each line for each brace that an earlier line left open.
std::string indented(std::string_view lines);

}  // namespace tapegrad::c
