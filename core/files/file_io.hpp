#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tapegrad {

// The open descriptor that a path such as /dev/stdout stands for, `dash` for "-", or else -1. The
// functions below use such a stream from where it stands.
int stream_named(const std::filesystem::path& path, int dash);

// All the bytes of a file or a pipe.
std::string read_file(const std::filesystem::path& path);

// Replaces a file in one step, so a crash or a full disk (a RunError) leaves the earlier one whole.
// Follows symbolic links and keeps the owner, group and permissions. Where that cannot be done, the
// file is overwritten while a whole copy stands beside it. A device or a pipe is written to
// directly.
void write_atomically(const std::filesystem::path& path, std::string_view bytes);

// Throws now what write_atomically would throw later for a bad path. Leaves nothing behind.
void require_writable(const std::filesystem::path& path);

}  // namespace tapegrad
