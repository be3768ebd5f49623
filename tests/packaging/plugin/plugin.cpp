// A plug-in that uses the library's threads.
#include <atomic>

#include <tapegrad/core/support/threads.hpp>

extern "C" int count_in_parallel() {
  std::atomic<int> count = 0;
  tapegrad::set_num_threads(3);
  tapegrad::parallel_for(100, [&](std::size_t) { ++count; });
  return count;
}
