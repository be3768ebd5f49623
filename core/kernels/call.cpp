#include <tapegrad/core/kernels/call.hpp>

namespace tapegrad {

std::byte* scratch_bytes(std::size_t use, std::size_t bytes) {
  static thread_local std::array<std::pair<std::shared_ptr<std::byte>, std::size_t>, 2> blocks;
  auto& [memory, size] = blocks[use];
  if (size < bytes) memory = detail::allocate(bytes), size = bytes;
  return memory.get();
}

void refuse_index(double position, std::size_t size) {
  fail("gather: index or class {} is not a whole number from 0 to {}", position,
       static_cast<double>(size) - 1);
}

}  // namespace tapegrad
