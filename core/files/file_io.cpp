#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/core/support/error.hpp>

namespace tapegrad {
namespace {

namespace fs = std::filesystem;

struct Descriptor {
  int number;
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

[[noreturn]] void cannot_write(const fs::path& path, int code = errno) {
  const std::string what =
      fmt::format("cannot write '{}': {}", path.string(), std::generic_category().message(code));
  if (code == ENOSPC || code == EDQUOT || code == EFBIG)
    fail<RunError>("{}; free some space", what);
  if (code == EIO || code == EPIPE) throw RunError(what);
  if (code == ENOENT) fail("{}; create its folder first", what);
  fail("{}; name a file in a folder that you can write to", what);
}

void write_all(int file, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) cannot_write(path);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

// What stands at `path` now, once it is known that it may be replaced.
fs::file_status writable_status(const fs::path& path) {
  if (path.empty()) fail("cannot write a file with an empty name");
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error && error != std::errc::no_such_file_or_directory) cannot_write(path, error.value());
  if (fs::is_directory(status)) cannot_write(path, EISDIR);
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) cannot_write(path);
  return status;
}

// The end of a chain of links, or its first name in the folder of this process's descriptors.
fs::path resolved(fs::path path) {
  std::error_code error;
  for (int links = 0; links < 40 && fs::is_symlink(path, error) &&
                      !fs::equivalent(path.parent_path(), "/dev/fd", error);
       ++links)
    path = path.parent_path() / fs::read_symlink(path);
  return path;
}

// A new file beside the one it will replace. It disappears unless it holds the only copy.
class Draft {
 public:
  explicit Draft(const fs::path& path) : path_(path), destination_(resolved(path)) {
    struct stat earlier{};
    const bool replaces = stat(path.c_str(), &earlier) == 0;
    static std::atomic<unsigned> serial;
    do {
      name_ = destination_.parent_path() / fmt::format(".tapegrad-{}-{}.tmp", getpid(), serial++);
      file_.number =
          open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    } while (file_.number < 0 && errno == EEXIST);
    if (file_.number < 0) cannot_write(path_);
    can_replace_ = !replaces || (fchown(file_.number, earlier.st_uid, earlier.st_gid) == 0);
    if (replaces && can_replace_) fchmod(file_.number, earlier.st_mode & 07777);
  }
  ~Draft() {
    if (!name_.empty()) unlink(name_.c_str());
  }

  void commit(std::string_view bytes) {
    write_all(file_.number, bytes, path_);
    if (fsync(file_.number) != 0) cannot_write(path_);
    if (!can_replace_ || rename(name_.c_str(), destination_.c_str()) != 0) return overwrite(bytes);
    const Descriptor folder(open((name_.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC));
    if (folder.number >= 0) fsync(folder.number);  // makes the rename outlast a power cut
  }

 private:
  // For a file that is a mount point, or whose owner a new file could not be given.
  void overwrite(std::string_view bytes) try {
    const Descriptor file(open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (file.number < 0) cannot_write(path_);
    write_all(file.number, bytes, path_);
    if (fsync(file.number) != 0) cannot_write(path_);
  } catch (const Error& error) {
    fail<RunError>("{}. What it was to hold is in {}", error.what(),
                   std::exchange(name_, {}).string());
  }

  fs::path path_, destination_, name_;
  Descriptor file_{-1};
  bool can_replace_;
};

}  // namespace

int stream_named(const fs::path& path, int dash) {
  if (path == "-") return dash;
  const fs::path end = resolved(path);
  const std::string digits = end.filename();
  int number = -1;
  if (std::error_code error; fs::equivalent(end.parent_path(), "/dev/fd", error))
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

std::string read_file(const fs::path& path) {
  const auto cannot_read = [&] {
    const std::string reason = std::generic_category().message(errno);
    fail("cannot read '{}': {}", path.string(), reason);
  };
  const int stream = stream_named(path, STDIN_FILENO);
  const Descriptor file(stream >= 0 ? dup(stream) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (file.number < 0 || fstat(file.number, &status) != 0) cannot_read();
  std::string bytes;
  if (S_ISREG(status.st_mode)) bytes.reserve(static_cast<std::size_t>(status.st_size));
  std::array<char, 1 << 15> block;
  while (const ssize_t count = read(file.number, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) cannot_read();
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

void write_atomically(const fs::path& path, std::string_view bytes) {
  if (const int stream = stream_named(path, STDOUT_FILENO); stream >= 0) {
    std::fflush(nullptr);  // what was printed earlier comes first
    return write_all(stream, bytes, path);
  }
  if (!fs::is_other(writable_status(path))) return Draft(path).commit(bytes);
  const Descriptor device(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (device.number < 0) cannot_write(path);
  write_all(device.number, bytes, path);
}

void require_writable(const fs::path& path) {
  if (const int stream = stream_named(path, STDOUT_FILENO); stream >= 0) {
    if (write(stream, "", 0) != 0 && errno == EBADF) cannot_write(path);
  } else if (!fs::is_other(writable_status(path))) {
    const Draft trial(path);
  }
}

}  // namespace tapegrad
