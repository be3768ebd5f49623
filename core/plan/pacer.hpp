#pragma once

#include <algorithm>
#include <chrono>

namespace tapegrad::plan {

// Whether threads pay for a small plan depends on how far apart the cores are and on what else the
// machine is doing. The results are the same either way, so a plan tries both now and then, and
// keeps the faster.
class Pacer {
 public:
  bool use_threads() const { return use_threads_; }

  template <class Run>
  void run(Run once) {
    if (until_trial_ > 0) return --until_trial_, once();
    const auto start = Clock::now();
    once();
    note(Clock::now() - start);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int warm_up = 2, timed = 4, half = warm_up + timed;

  // A trial runs the current way, then the other, and ignores the first runs of each.
  void note(Clock::duration time) {
    const int position = -until_trial_--;
    if (position % half >= warm_up) lead_ += position < half ? -time : time;
    if (position == half - 1) {
      if (use_threads_ && time > std::chrono::milliseconds(5))
        return rest();  // surely large enough
      use_threads_ = !use_threads_;
    }
    if (position < 2 * half - 1) return;
    if (lead_.count() > 0) {
      use_threads_ = !use_threads_;
    } else {
      interval_ = shortest_interval;
    }
    rest();
  }

  void rest() {
    until_trial_ = interval_;
    interval_ = std::min(4 * interval_, 1024);
    lead_ = {};
  }

  static constexpr int shortest_interval = 32;
  bool use_threads_ = true;
  int until_trial_ = 0, interval_ = shortest_interval;
  Clock::duration lead_{};  // of the current way over the other
};

}  // namespace tapegrad::plan
