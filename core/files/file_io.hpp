#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tapegrad {

// All the bytes of a file, a pipe or /dev/stdin.
std::string read_file(const std::filesystem::path& path);

// Replaces a file in one step, so a crash or a full disk (a RunError) leaves the earlier one whole.
// Follows symbolic links and keeps permissions. A device or a pipe is written to directly.
void write_atomically(const std::filesystem::path& path, std::string_view bytes);

// Throws now what write_atomically would throw later for a bad path. Leaves nothing behind.
void require_writable(const std::filesystem::path& path);

}  // namespace tapegrad
