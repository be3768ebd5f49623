#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <thread>

namespace tapegrad {

// Working memory for an object that many threads use at once. A thread keeps coming back to the
// same T, so after its first use nothing is allocated. Copies start afresh.
template <class T>
class PerThread {
 public:
  PerThread() = default;
  PerThread(const PerThread&) {}
  PerThread& operator=(const PerThread& other) {
    if (this != &other) slots_ = std::make_unique<Slots>();
    return *this;
  }

  template <class Action>
  decltype(auto) use(Action action) const {
    static std::atomic<std::size_t> threads = 0;
    static thread_local const std::size_t own = threads++;
    std::size_t i = own;
    while ((*slots_)[i % count].busy.exchange(true, std::memory_order_acquire)) {
      if (++i % count == own % count) std::this_thread::yield();
    }
    Slot& slot = (*slots_)[i % count];
    const auto release = [](Slot* held) { held->busy.store(false, std::memory_order_release); };
    const std::unique_ptr<Slot, decltype(release)> held(&slot, release);
    if (!slot.memory) slot.memory = std::make_unique<T>();
    return action(*slot.memory);
  }

 private:
  static constexpr std::size_t count = 64;
  struct alignas(64) Slot {
    std::atomic<bool> busy = false;
    std::unique_ptr<T> memory;
  };
  using Slots = std::array<Slot, count>;
  std::unique_ptr<Slots> slots_ = std::make_unique<Slots>();
};

}  // namespace tapegrad
