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

  // A trial runs the current way, then the other, for three stretches each. It ignores the first of
  // them, which is long enough for a sleeping thread to wake and fill its cache.
  void note(Clock::duration time) {
    const int position = -until_trial_--;
    if (position == 0)
      stretch_ =
          static_cast<int>(std::clamp(std::chrono::duration<double>(4e-4) / time, 2.0, 64.0));
    const int half = 3 * stretch_;
    if (position % half >= stretch_) lead_ += position < half ? -time : time;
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
    until_trial_ = interval_ * stretch_;
    interval_ = std::min(4 * interval_, 256);
    lead_ = {};
  }

  static constexpr int shortest_interval = 16;  // stretches
  bool use_threads_ = true;
  int until_trial_ = 0, interval_ = shortest_interval, stretch_ = 2;
  Clock::duration lead_{};  // of the current way over the other
};

}  // namespace tapegrad::plan
