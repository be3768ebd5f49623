// The nodes of one tape, and the handles to them.
#pragma once

#include <tapegrad/core/recording/arena.hpp>
#include <tapegrad/core/recording/node.hpp>

namespace tapegrad {

// The end of a tape, with a short way to add a single number. Scalar code takes that way millions
// of times, so each instruction counts.
struct Cursor {
  // As bits of handles: the next one; the first for which the short way has no room, or 0 if that
  // way is closed; and minus the first whose number can be trusted.
  std::uint64_t next = 0, end = 0, minus_trusted = 0;
  // Where a node is, less its handle's bits times its size.
  std::uintptr_t base = 0;
  const Op* op_of_number = &number_op;

  // Whether there is room, and the inputs, if any, are single numbers of this tape.
  TAPEGRAD_INLINE bool can_go_short(const auto&... inputs) const {
    return (TAPEGRAD_USUALLY(is_trusted(inputs)) && ...) && TAPEGRAD_USUALLY(next < end);
  }
  TAPEGRAD_INLINE static double number_of(const Handle& x) { return x.number_; }
  TAPEGRAD_INLINE double number_of(const LeanArg& x) const { return at(x.bits_).f64_or_zero(); }
  TAPEGRAD_INLINE Handle push(const Op& op, Index a, Index b, double value) {
    const Handle added{next++, value};
    Node& node = at(added.bits_);
    node.op = &op, node.operands[0] = a;
    static_cast<volatile Index&>(node.operands[1]) = b;  // or GCC builds a vector of the two
    double* const number = &node.number;  // GCC takes a store into a union to change anything
    *number = value;
    if (!is_trusted(added)) std::unreachable();  // which saves the next op that test
    return added;
  }

 private:
  TAPEGRAD_INLINE Node& at(std::uint64_t bits) const {
    return *std::bit_cast<Node*>(base + bits * sizeof(Node));
  }
  TAPEGRAD_INLINE bool is_trusted(const Handle& x) const {
    return x.bits_ + minus_trusted < 1U << 31;
  }
  TAPEGRAD_INLINE bool is_trusted(const LeanArg& x) const { return (x.bits_ ^ next) < 1U << 31; }
};

namespace detail {
// That of this thread's current tape. With no tape, it has no room.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Cursor cursor;
}  // namespace detail

class Nodes {
 public:
  // Makes it empty, for the tape with this serial number.
  void start(std::uint32_t serial, bool has_short_way) {
    cursor_->next = origin_ = serial * Handle::serial_unit;
    has_short_way_ = has_short_way;
    distrust_handles();
    update_cursor();
  }
  // These are called as its tape becomes the current one, and as it stops being so.
  void come_forward() {
    detail::cursor = waiting_;
    cursor_ = &detail::cursor;
  }
  void step_back() {
    if (cursor_ == &waiting_) return;
    waiting_ = std::exchange(detail::cursor, {});
    cursor_ = &waiting_;
  }

  std::size_t size() const { return static_cast<Index>(cursor_->next); }
  std::size_t capacity_bytes() const { return memory_.capacity_bytes(); }
  Node* data() const { return memory_.data(); }
  Node& operator[](std::size_t index) const { return memory_[index]; }
  // It can grow only over nodes that it has held before.
  void resize(std::size_t size) {
    cursor_->next = origin_ + size;
    if (cursor_->next < -cursor_->minus_trusted) distrust_handles();  // new ones are always trusted
  }
  // Leaves it empty.
  void swap_memory(Buffer<Node>& other) { memory_.swap(other), resize(0), update_cursor(); }
  // From now on `pause` is called every few hundred nodes, while those are still in the cache.
  void pause_with(void (*pause)()) { pause_ = pause, update_cursor(); }

  TAPEGRAD_INLINE Index push(const Node& node) {
    if (size() >= room_) [[unlikely]] {
      make_room();
    }
    // Field by field: a wide load of what was just stored in parts would have to wait.
    Node& added = memory_[size()];
    added.op = node.op, added.operands[0] = node.operands[0], added.operands[1] = node.operands[1];
    std::memcpy(&added.number, &node.number, sizeof(double));
    if (!node.is_small()) latest_detail_ = size();
    return static_cast<Index>(cursor_->next++);
  }
  // If not, the nodes from this one on are all small.
  bool may_have_details(std::size_t first) const { return latest_detail_ >= first; }

  TAPEGRAD_INLINE Handle handle(Index index) const {
    const Node& node = memory_[index];
    if (node.is_small()) return {origin_ + index, node.number};
    if (node.shape().rank() > 0) return {origin_ + index + Handle::without_number, 0};
    return {origin_ + index, has_short_way_ ? node.f64_or_zero() : 0};
  }

  // What a plain number is recorded as.
  const Op*& op_of_number() const { return cursor_->op_of_number; }
  void close_short_way() { has_short_way_ = false, update_cursor(); }
  // The handles so far may hold numbers that are no longer those of their nodes.
  void distrust_handles() { cursor_->minus_trusted = -cursor_->next; }

 private:
  void update_cursor() {
    cursor_->base = std::bit_cast<std::uintptr_t>(data()) - origin_ * sizeof(Node);
    room_ = pause_ ? std::min(memory_.size(), size() + 512) : memory_.size();
    cursor_->end = has_short_way_ ? origin_ + room_ : 0;
  }
  [[gnu::noinline]] void make_room() {
    if (pause_) pause_();
    if (size() == memory_.size()) {
      memory_.resize(size() + 256);  // Buffer reserves more, and the next line takes all of it
      memory_.resize(memory_.capacity_bytes() / sizeof(Node));
    }
    update_cursor();
  }

  Buffer<Node> memory_;
  std::size_t room_ = 0;  // for this many nodes before it has to grow or pause
  std::size_t latest_detail_ = 0;
  void (*pause_)() = nullptr;
  std::uint64_t origin_ = 0;  // the bits of the handle of node 0
  Cursor waiting_;
  Cursor* cursor_ = &waiting_;
  bool has_short_way_ = false;
};

}  // namespace tapegrad
