#include <cerrno>
#include <csignal>
#include <cstring>

#include <tapegrad/core/error.hpp>
#include <tapegrad/core/threads.hpp>
#include <tapegrad/models/command/command.hpp>
#include <tapegrad/models/command/console.hpp>
#include <tapegrad/models/command/options.hpp>

namespace tapegrad {

int run_command(int argc, char** argv) {
  using namespace command;
  // A closed pipe or a file size limit must not kill a run before it has saved its model.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const auto failure = [](const char* message, int status) {
    notice(fmt::format("tapegrad: {}", message));
    return status;
  };
  try {
    Options options;
    const Verb verb = parse_arguments(argc, argv, options);
    set_num_threads(options.threads);
    const int status = verb ? verb(options) : 0;
    if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return status;
    return errno == EPIPE
               ? 1
               : failure(fmt::format("cannot write the output: {}", std::strerror(errno)).c_str(),
                         1);
  } catch (const RunError& error) {
    return failure(error.what(), 1);
  } catch (const Error& error) {
    return failure(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return failure("out of memory; use fewer rows, a smaller network or a smaller batch", 1);
  } catch (const std::exception& error) {
    return failure(error.what(), 1);
  }
}

}  // namespace tapegrad
