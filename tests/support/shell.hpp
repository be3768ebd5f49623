// Runs programs as a user would.
#pragma once

#include <sys/wait.h>

#include <tapegrad/core/files/file_io.hpp>

#include "support/catch.hpp"

struct Ran {
  int status;
  std::string out, err;
};

// A shell command, in which `tapegrad` and the examples are those that were just built.
inline Ran shell(const std::string& command, const std::filesystem::path& folder = ".") {
  const Scratch captured;
  const std::string script =
      fmt::format("PATH='{0}':'{0}/examples':$PATH; cd '{1}' && {{ {2}\n}} >'{3}/out' 2>'{3}/err'",
                  std::filesystem::path(TAPEGRAD_CLI).parent_path().string(), folder.string(),
                  command, captured.path.string());
  const int status = std::system(script.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, tg::read_file(captured / "out"),
          tg::read_file(captured / "err")};
}
