#pragma once

#include <filesystem>

namespace tapegrad {

// The folder of built-in data sets: $TAPEGRAD_DATA_DIR, else the one chosen at configure time.
std::filesystem::path data_dir();

}  // namespace tapegrad
