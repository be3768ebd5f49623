#include <cerrno>
#include <csignal>
#include <cstring>

#include <tapegrad/core/support/error.hpp>
#include <tapegrad/core/support/threads.hpp>
#include <tapegrad/models/tools/command/command.hpp>
#include <tapegrad/models/tools/command/ranks.hpp>

namespace tapegrad {

int run_command(int argc, char** argv) {
  using namespace command;
  // A closed pipe or a file size limit must not kill a run before it has saved its model.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    join_ranks({argv, argv + argc});
    Options options;
    const Verb verb = parse_arguments(argc, argv, options);
    prepare_ranks(verb != nullptr, options);
    set_num_threads(options.threads);
    const int status = verb ? verb(options) : 0;
    if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return status;
    if (errno == EPIPE) return 1;
    fail<RunError>("cannot write the output: {}", std::strerror(errno));
  } catch (const Dismissed& dismissed) {
    return dismissed.status;
  } catch (const RunError& error) {
    return report_failure(error.what(), 1);
  } catch (const Error& error) {
    return report_failure(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report_failure("out of memory; use fewer rows, a smaller network or a smaller batch", 1);
  } catch (const std::exception& error) {
    return report_failure(error.what(), 1);
  }
}

}  // namespace tapegrad
