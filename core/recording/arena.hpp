// The two kinds of memory behind a tape. Both keep their capacity from one step to the next.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <span>
#include <vector>

#include <tapegrad/core/support/function_ref.hpp>
#include <tapegrad/core/tensor/view.hpp>

namespace tapegrad {

// The most memory that one tape's nodes, its values or one plan may take: 8 GiB unless changed.
inline std::atomic<std::size_t> memory_limit = std::size_t{8} << 30;

namespace detail {
void require_within_memory_limit(std::size_t bytes);
void* reallocate(void* block, std::size_t bytes);
}  // namespace detail

// A vector of plain structs that grows by realloc, which moves large blocks without copying them.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept { return swap(other), *this; }
  ~Buffer() { std::free(items_); }

  std::size_t size() const { return size_; }
  std::size_t capacity_bytes() const { return capacity_ * sizeof(T); }
  T* data() const { return items_; }
  T& operator[](std::size_t index) const { return items_[index]; }

  // Returns the item's position.
  [[gnu::always_inline]] std::size_t push_back(const T& item) {
    if (size_ == capacity_) [[unlikely]] {
      reserve(size_ + size_ / 2 + 256);
    }
    items_[size_] = item;
    return size_++;
  }
  void append(std::span<const T> items) {
    resize(size_ + items.size());
    std::ranges::copy(items, items_ + size_ - items.size());
  }
  // New items are not initialised.
  void resize(std::size_t size) {
    if (size > capacity_) reserve(size + size / 2);
    size_ = size;
  }
  void swap(Buffer& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  [[gnu::noinline]] void reserve(std::size_t capacity) {
    items_ = static_cast<T*>(detail::reallocate(items_, capacity * sizeof(T)));
    capacity_ = capacity;
  }

  T* items_ = nullptr;
  std::size_t size_ = 0, capacity_ = 0;
};

// Hands out memory by moving a pointer, and takes it all back at once.
class Arena {
 public:
  std::byte* allocate(std::size_t bytes) {
    bytes = in_whole_vectors(bytes);
    if (bytes > left_) open_block(bytes);
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }
  // Takes back everything since a mark, or else everything.
  struct Mark {
    std::size_t blocks_in_use, opened, left;
    std::byte* next;
  };
  Mark mark() const { return {blocks_in_use_, opened_, left_, next_}; }
  void rewind(const Mark& to = {}) {
    blocks_in_use_ = to.blocks_in_use, opened_ = to.opened, left_ = to.left, next_ = to.next;
  }
  std::size_t used_bytes() const { return opened_ - left_; }
  std::size_t capacity_bytes() const { return capacity_; }

 private:
  void open_block(std::size_t bytes);

  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes = 0;
  };
  std::vector<Block> blocks_;
  std::size_t blocks_in_use_ = 0, opened_ = 0, left_ = 0, capacity_ = 0;
  std::byte* next_ = nullptr;
};

}  // namespace tapegrad
