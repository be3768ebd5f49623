// A step forks and joins every few microseconds, and must not allocate. So workers spin briefly
// before they sleep, and the caller waits only for those that have taken a task: a worker that the
// system is not running costs nothing. Each thread starts on its own share of the tasks, which
// keeps the same data in the same cache from step to step, and then helps with the others'.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <hwy/cache_control.h>
#include <unistd.h>

#include <tapegrad/core/support/cpu.hpp>
#include <tapegrad/core/support/threads.hpp>

namespace tapegrad {
namespace {

constexpr std::size_t max_threads = 256;
std::atomic<std::size_t> chosen_threads = 0;

// Returns the first value of `word` that `accept` takes.
template <class Accept>
std::uint32_t await(const std::atomic<std::uint32_t>& word, Accept accept) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point deadline;
  for (unsigned spins = 1;; ++spins) {
    const std::uint32_t value = word.load(std::memory_order_acquire);
    if (accept(value)) return value;
    hwy::Pause();
    if (spins % 128 != 0) continue;
    if (spins == 128) deadline = Clock::now() + std::chrono::microseconds(300);
    Clock::now() < deadline ? std::this_thread::yield() : word.wait(value);
  }
}

class Pool {
 public:
  // False if the pool is busy.
  bool try_run(std::size_t count, std::size_t threads, SeatedTask task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    hire(threads);
    task_ = &task;
    threads_ = threads;
    for (std::size_t i = 0; i < threads; ++i) {
      shares_[i].next.store(count * i / threads, std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / threads;
    }
    gate_.store(open, std::memory_order_release);
    round_.fetch_add(1);
    round_.notify_all();

    work(0);
    if (gate_.fetch_sub(open) != open)
      await(gate_, [](std::uint32_t inside) { return inside == 0; });
    const std::exception_ptr error = std::exchange(error_, nullptr);
    failed_task_.store(SIZE_MAX, std::memory_order_relaxed);
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

  // Ends the workers for good, before the code that they run is unloaded. A forked child has none.
  void dismiss() {
    if (getpid() != process_ || busy_.exchange(true)) return;
    dismissed_ = true;
    round_.fetch_add(1);
    round_.notify_all();
    for (std::thread& worker : std::exchange(workers_, {})) worker.join();
  }

 private:
  static constexpr std::uint32_t open = 1U << 31;

  void hire(std::size_t threads) noexcept {
    try {
      for (; hired_ < threads; ++hired_) workers_.emplace_back(&Pool::serve, this, hired_);
    } catch (const std::exception&) {
      hired_ = max_threads;  // the system has no more; those that we have do all the work
    }
  }

  void serve(std::size_t id) {
    for (std::uint32_t seen = 0;;) {
      seen = await(round_, [&](std::uint32_t round) { return round != seen; });
      if (dismissed_) return;
      std::uint32_t gate = gate_.load();
      while (gate >= open && !gate_.compare_exchange_weak(gate, gate + 1)) {
      }
      if (gate < open) continue;
      if (id < threads_) work(id);
      if (gate_.fetch_sub(1) == 1) gate_.notify_all();
    }
  }

  void work(std::size_t id) {
    for (std::size_t offset = 0; offset < threads_; ++offset) {
      Share& share = shares_[(id + offset) % threads_];
      for (std::size_t i = share.next++; i < share.end; i = share.next++) {
        try {
          if (i < failed_task_.load(std::memory_order_relaxed)) (*task_)(i, id);
        } catch (...) {
          const std::lock_guard lock(error_mutex_);
          if (i < failed_task_) failed_task_ = i, error_ = std::current_exception();
        }
      }
    }
  }

  struct alignas(64) Share {
    std::atomic<std::size_t> next;
    std::size_t end;
  };
  alignas(64) std::atomic<std::uint32_t> round_ = 0;
  std::atomic<std::uint32_t> gate_ = 0;  // `open`, plus the number of workers inside
  const SeatedTask* task_ = nullptr;
  std::size_t threads_ = 0;
  alignas(64) std::atomic<bool> busy_ = false;
  std::size_t hired_ = 1;
  std::vector<std::thread> workers_;
  std::atomic<bool> dismissed_ = false;
  const pid_t process_ = getpid();
  alignas(64) std::atomic<std::size_t> failed_task_ = SIZE_MAX;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::array<Share, max_threads> shares_{};
};

}  // namespace

void set_num_threads(std::size_t count) { chosen_threads = count; }

std::size_t get_num_threads() {
  static const std::size_t cores = usable_cores();
  const std::size_t chosen = chosen_threads;
  return std::clamp<std::size_t>(chosen ? chosen : cores, 1, max_threads);
}

void parallel_for_seats(std::size_t count, SeatedTask task) {
  if (const std::size_t threads = count < 2 ? 1 : std::min(count, get_num_threads()); threads > 1) {
    static Pool& pool = *new Pool;  // never destroyed, as other threads may call on it to the end
    static const struct AtUnload {
      ~AtUnload() { pool.dismiss(); }
    } at_unload;
    if (pool.try_run(count, threads, task)) return;
  }
  for (std::size_t i = 0; i < count; ++i) task(i, 0);
}

}  // namespace tapegrad
