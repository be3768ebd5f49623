#include <cstdlib>

#include <tapegrad/core/files/data_dir.hpp>

namespace tapegrad {

std::filesystem::path data_dir() {
  const char* chosen = std::getenv("TAPEGRAD_DATA_DIR");
  return chosen && *chosen ? chosen : TAPEGRAD_DEFAULT_DATA_DIR;
}

}  // namespace tapegrad
