// Replacing files that belong to someone else. Only root can set these up.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tapegrad/core/files/file_io.hpp>

#include "support/catch.hpp"

TEST_CASE("a replaced file keeps its owner and group, in a sticky folder too") {
  if (geteuid() != 0) return fmt::print("SKIPPED: owners of files (needs root)\n");
  const Scratch folder;
  const std::string path = folder / "model";
  tg::write_atomically(path, "first");
  REQUIRE((chmod(folder.path.c_str(), 01777) == 0 && chown(path.c_str(), 1234, 2345) == 0 &&
           chmod(path.c_str(), 0666) == 0));
  for (const uid_t user : {0, 4321}) {
    const pid_t child = fork();
    if (child == 0) {
      const auto write = [&] {
        tg::require_writable(path), tg::write_atomically(path, std::to_string(user));
      };
      _exit(setuid(user) == 0 && error_of(write) == "(no error)" ? 0 : 1);
    }
    int outcome = -1;
    waitpid(child, &outcome, 0);
    struct stat status{};
    stat(path.c_str(), &status);
    CHECK(outcome == 0);
    CHECK(tg::read_file(path) == std::to_string(user));
    CHECK(std::tuple(status.st_uid, status.st_gid, status.st_mode & 0777) ==
          std::tuple(1234U, 2345U, 0666U));
    CHECK(std::distance(std::filesystem::directory_iterator(folder.path), {}) == 1);
  }
}
