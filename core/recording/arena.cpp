#include <algorithm>

#include <tapegrad/core/recording/arena.hpp>

namespace tapegrad {

void detail::require_within_memory_limit(std::size_t bytes) {
  if (bytes <= memory_limit) return;
  fail(
      "this computation needs more than the limit of {} MB; give each step its own tg::Tape, use "
      "smaller batches, or raise tg::memory_limit",
      memory_limit >> 20);
}

void* detail::reallocate(void* block, std::size_t bytes) {
  require_within_memory_limit(bytes);
  bytes += vector_bytes;  // kernels read whole vectors
  // Linux keeps the large pages of a block that it moves only if the block is a whole number of
  // them, with malloc's header.
  constexpr std::size_t large_page = 2 << 20, header = 64;
  if (bytes > large_page) bytes = round_up(bytes + header, large_page) - header;
  void* grown = std::realloc(block, bytes);
  if (!grown) fail<RunError>("out of memory for a tape of {} MB", bytes >> 20);
  prefer_large_pages(grown, bytes);
  return grown;
}

void Arena::open_block(std::size_t bytes) {
  if (blocks_in_use_ == blocks_.size()) blocks_.emplace_back();
  Block& block = blocks_[blocks_in_use_];
  if (block.bytes < bytes) {
    const std::size_t size = std::max(bytes, std::clamp<std::size_t>(opened_, 64 << 10, 16 << 20));
    detail::require_within_memory_limit(opened_ + size);
    blocks_.resize(blocks_in_use_ + 1);  // later ones were made for some other recording
    block = {detail::allocate(size), size};
    capacity_ = opened_ + size;
  }
  ++blocks_in_use_;
  next_ = block.memory.get();
  opened_ += left_ = block.bytes;
}

}  // namespace tapegrad
