#pragma once

#include <filesystem>

namespace tapegrad {

// The folder of built-in data sets: $TAPEGRAD_DATA_DIR, else the one chosen at configure time,
// or if that is gone, the copy that was installed beside the program.
std::filesystem::path data_dir();

}  // namespace tapegrad
