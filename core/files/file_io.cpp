#include <array>
#include <atomic>
#include <cerrno>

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

void write_all(const Descriptor& file, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.number, bytes.data(), bytes.size());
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

// A new file beside the one it will replace. It disappears unless it is committed.
class Draft {
 public:
  Draft(const fs::path& path, fs::file_status earlier) : path_(path), destination_(path) {
    while (fs::is_symlink(destination_)) {
      destination_ = destination_.parent_path() / fs::read_symlink(destination_);
    }
    const mode_t mode = fs::exists(earlier) ? static_cast<mode_t>(earlier.permissions()) : 0666;
    static std::atomic<unsigned> serial;
    do {
      name_ = destination_.parent_path() / fmt::format(".tapegrad-{}-{}.tmp", getpid(), serial++);
      file_.number = open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (file_.number < 0 && errno == EEXIST);
    if (file_.number < 0) cannot_write(path_);
    if (fs::exists(earlier)) fchmod(file_.number, mode);  // undoes the umask
  }
  ~Draft() { unlink(name_.c_str()); }

  void commit(std::string_view bytes) {
    write_all(file_, bytes, path_);
    if (fsync(file_.number) != 0) cannot_write(path_);
    if (rename(name_.c_str(), destination_.c_str()) != 0) cannot_write(path_);
    const Descriptor folder(open((name_.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC));
    if (folder.number >= 0) fsync(folder.number);  // makes the rename outlast a power cut
  }

 private:
  fs::path path_, destination_, name_;
  Descriptor file_{-1};
};

}  // namespace

std::string read_file(const fs::path& path) {
  const auto cannot_read = [&] {
    const std::string reason = std::generic_category().message(errno);
    fail("cannot read '{}': {}", path.string(), reason);
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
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
  const fs::file_status status = writable_status(path);
  if (!fs::is_other(status)) return Draft(path, status).commit(bytes);
  const Descriptor device(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (device.number < 0) cannot_write(path);
  write_all(device, bytes, path);
}

void require_writable(const fs::path& path) {
  const fs::file_status status = writable_status(path);
  if (!fs::is_other(status)) const Draft trial(path, status);
}

}  // namespace tapegrad
