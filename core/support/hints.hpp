// Hints to the compiler and the processor, which affect only speed.
#pragma once

#include <cstddef>
#include <cstdint>

// These ask it to copy a function into its callers, not to, or to copy those that it calls into it.
#define TAPEGRAD_INLINE [[gnu::always_inline]] inline
#define TAPEGRAD_APART [[gnu::noinline]]
#define TAPEGRAD_FLATTEN [[gnu::flatten]]
// Stronger than [[likely]], with which values leave their registers for the sake of the other path.
#define TAPEGRAD_USUALLY(condition) __builtin_expect_with_probability(bool(condition), true, 0.999)

namespace tapegrad {

// Starts to bring the item at this distance into the cache. There need not be one.
template <class T>
TAPEGRAD_INLINE void fetch_ahead(const T* item, std::ptrdiff_t distance) {
  const auto address = reinterpret_cast<std::uintptr_t>(item) + distance * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

}  // namespace tapegrad
