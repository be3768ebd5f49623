#pragma once

#include <filesystem>
#include <string_view>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

// NumPy's .npy files. float16 and float32 are read as f32; float64, integers and booleans as f64.
Tensor load_npy(const std::filesystem::path& path);
Tensor parse_npy(std::string_view bytes);
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace tapegrad
