// What a tape has read from outside itself.
#pragma once

#include <memory_resource>
#include <optional>
#include <unordered_map>

#include <tapegrad/core/var.hpp>

namespace tapegrad {

struct ParameterState;

struct Sources {
  // One value of one parameter. A parameter that changes while the tape lives is read again.
  struct Read {
    std::shared_ptr<ParameterState> parameter;
    std::uint64_t version;
    std::uint32_t node;
    std::optional<std::uint32_t> earlier;   // the previous read of the same parameter
    std::optional<std::uint32_t> assigned;  // shapes only: the node that is to replace the value
  };

  std::vector<Read> reads;
  std::vector<Tensor> tensors;  // shapes only: the tensors behind the leaves
  std::pmr::unsynchronized_pool_resource pool;
  std::pmr::unordered_map<const ParameterState*, std::uint32_t> latest_read{&pool};

  bool empty() const { return reads.empty() && tensors.empty(); }
  void clear();
};

}  // namespace tapegrad
