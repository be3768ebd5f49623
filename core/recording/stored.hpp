// The value behind a Parameter, which outlives tapes.
#pragma once

#include <utility>

#include <tapegrad/core/tensor/view.hpp>

namespace tapegrad {

struct ParameterState : std::enable_shared_from_this<ParameterState> {
  static constexpr std::size_t large = 1 << 14;  // elements; it pays not to copy so many

  ParameterState(const Tensor& value, std::string given_name);

  Tensor value() const { return to_tensor(view, dtype); }
  double item() const;
  void store(const View& given, Dtype type);
  // The same from a tape. An element that only its rounding to float32 would change is kept.
  void store_result(const View& given, Dtype type);
  // Replaces only some positions along the first axis.
  void store_rows(std::span<const std::uint32_t> rows, const View& given, Dtype type);

  std::shared_ptr<std::byte> memory;
  View view;
  Dtype dtype;
  std::string name;
  std::string path{};         // within a network, such as "0.weight"
  std::uint64_t version = 0;  // grows with each change of the value
  bool frozen = false;
  struct {
    std::vector<std::uint32_t> rows;
    std::uint64_t version_after = 0;
  } changed_rows;  // by the latest `store_rows`

 private:
  void note_change();
};

// When it ends, every parameter that this thread has changed meanwhile gets its value back.
class Undo {
 public:
  Undo() : outer_(std::exchange(innermost_, this)) {}
  Undo(const Undo&) = delete;
  ~Undo();
  void keep_changes();
  static bool any() { return innermost_ != nullptr; }

 private:
  friend ParameterState;
  static inline constinit thread_local Undo* innermost_ = nullptr;
  Undo* outer_;
  std::vector<std::pair<std::shared_ptr<ParameterState>, Tensor>> earlier_;
};

}  // namespace tapegrad
