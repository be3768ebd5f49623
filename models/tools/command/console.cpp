#include <atomic>
#include <csignal>
#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

#include <tapegrad/models/tools/command/console.hpp>

namespace tapegrad::command {
namespace {

std::atomic<bool> interrupted = false;
bool silent = false;
std::FILE* results = stdout;

void handle_signals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

}  // namespace

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), results); }

void print_to_standard_error() { results = silent ? stdout : stderr; }

void notice(std::string_view line) {
  if (!silent) std::fputs(fmt::format("{}\n", line).c_str(), stderr);
}

void silence() { silent = std::freopen("/dev/null", "w", stdout) != nullptr; }

ProgressBar::ProgressBar(std::size_t total, const char* unit, std::size_t done)
    : total_(total),
      first_(done),
      done_(done),
      unit_(unit),
      on_terminal_(!silent && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void ProgressBar::advance() {
  if (!on_terminal_) return;
  const std::lock_guard lock(mutex_);
  ++done_;
  const Clock::time_point now = Clock::now();
  if (now - last_drawn_ < std::chrono::milliseconds(100)) return;
  last_drawn_ = now;
  drawn_ = true;
  constexpr std::size_t width = 30;
  const auto left =
      std::chrono::duration<double>(now - start_) / (done_ - first_) * (total_ - done_);
  const auto seconds = static_cast<long>(left.count() + 1);
  std::fputs(fmt::format("\r[{:<{}}] {}/{} {}, {}:{:02} left\033[K",
                         std::string(width * done_ / total_, '#'), width, done_, total_, unit_,
                         seconds / 60, seconds % 60)
                 .c_str(),
             stderr);
}

Interrupts::Interrupts() {
  handle_signals([](int) {
    interrupted = true;
    handle_signals(SIG_DFL);
  });
}

Interrupts::~Interrupts() { handle_signals(SIG_DFL); }

bool Interrupts::requested() { return interrupted; }

}  // namespace tapegrad::command
