// Counts calls of operator new. Include it in one file of a test program.
#pragma once

#include <atomic>
#include <cstdlib>
#include <new>

inline std::atomic<std::size_t> allocation_count = 0;

template <class Action>
std::size_t allocations_of(Action action) {
  const std::size_t before = allocation_count;
  action();
  return allocation_count - before;
}

// NOLINTBEGIN
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define SANITIZER_OWNS_NEW
#endif
#endif

#ifdef SANITIZER_OWNS_NEW
extern "C"
    [[clang::disable_sanitizer_instrumentation]] void __sanitizer_malloc_hook(const volatile void*,
                                                                              std::size_t) {
  __atomic_fetch_add(reinterpret_cast<std::size_t*>(&allocation_count), 1, __ATOMIC_RELAXED);
}
#else
#define REPLACEMENT __attribute__((noinline))
REPLACEMENT void* operator new(std::size_t bytes, std::align_val_t alignment,
                               const std::nothrow_t&) noexcept {
  ++allocation_count;
  void* memory = nullptr;
  return posix_memalign(&memory, static_cast<std::size_t>(alignment), bytes + 1) == 0 ? memory
                                                                                      : nullptr;
}
REPLACEMENT void* operator new(std::size_t bytes, std::align_val_t alignment) {
  if (void* memory = operator new(bytes, std::max(alignment, std::align_val_t{16}), std::nothrow))
    return memory;
  throw std::bad_alloc();
}
REPLACEMENT void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{16});
}
REPLACEMENT void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return operator new(bytes, std::align_val_t{16}, std::nothrow);
}
REPLACEMENT void operator delete(void* memory) noexcept { std::free(memory); }
REPLACEMENT void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
REPLACEMENT void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
REPLACEMENT void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  std::free(memory);
}
#endif
// NOLINTEND
