#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

using StateDict = std::map<std::string, Tensor>;

struct TensorFile {
  StateDict tensors;
  std::map<std::string, std::string> metadata;
};

inline constexpr std::size_t max_safetensors_header = 32'000'000;  // bytes

// Reads F32 and F64 as they are, F16 and BF16 as f32, and whole numbers and booleans as f64.
TensorFile load_safetensors(const std::filesystem::path& path);
TensorFile parse_safetensors(std::string_view bytes);
void save_safetensors(const std::filesystem::path& path, const TensorFile& file);

}  // namespace tapegrad
