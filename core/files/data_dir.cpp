#include <cstdlib>

#include <tapegrad/core/files/data_dir.hpp>

namespace tapegrad {

std::filesystem::path data_dir() {
  const char* chosen = std::getenv("TAPEGRAD_DATA_DIR");
  if (chosen && *chosen) return chosen;
  std::error_code error;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", error);
  const auto installed = program.parent_path().parent_path() / "share" / "tapegrad";
  const bool use_installed = !std::filesystem::exists(TAPEGRAD_DEFAULT_DATA_DIR, error) &&
                             std::filesystem::exists(installed, error);
  return use_installed ? installed : TAPEGRAD_DEFAULT_DATA_DIR;
}

}  // namespace tapegrad
