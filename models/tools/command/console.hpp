// Results go to standard output; notices and progress go to standard error.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>

namespace tapegrad::command {

void print(std::string_view text);
void notice(std::string_view line);
// For when standard output carries a file.
void print_to_standard_error();
// From now on, results, notices and progress are dropped.
void silence();

// A bar with the time left, on terminals only. It may be advanced from any thread.
class ProgressBar {
 public:
  ProgressBar(std::size_t total, const char* unit, std::size_t done = 0);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  void advance();

 private:
  using Clock = std::chrono::steady_clock;
  std::mutex mutex_;
  std::size_t total_, first_, done_;
  const char* unit_;
  bool on_terminal_, drawn_ = false;
  Clock::time_point start_ = Clock::now(), last_drawn_ = start_;
};

// While it lives, Ctrl-C and SIGTERM set a flag instead of ending the process. A second one ends
// it.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  ~Interrupts();

  static bool requested();
};

}  // namespace tapegrad::command
