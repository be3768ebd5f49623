// What a tape has read from outside itself.
#pragma once

#include <limits>
#include <queue>
#include <unordered_map>

#include <tapegrad/core/var.hpp>

namespace tapegrad {

struct Node;
struct ParameterState;

class Sources {
 public:
  static constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

  // One value of one parameter. A parameter that changes while the tape lives is read again.
  struct Read {
    std::shared_ptr<ParameterState> parameter;
    std::uint64_t version;
    std::uint32_t node;
    std::uint32_t earlier = none;   // the previous read of the same parameter
    std::uint32_t assigned = none;  // shapes only: the node that is to replace the value
  };

  std::vector<Read> reads;
  std::vector<Tensor> tensors;                // shapes only: the tensors behind the leaves
  std::vector<const ParameterState*> peeked;  // shapes only: those whose values bypassed the tape

  // Null if the parameter has not been read.
  Read* latest(const ParameterState* parameter) {
    const std::uint32_t found = slot(parameter);
    return found == none ? nullptr : &reads[found];
  }
  Read& add(const std::shared_ptr<ParameterState>& parameter, std::uint64_t version,
            std::uint32_t node);

  // The latest value of the parameter that node y was computed from, or none.
  std::uint32_t seen_by(std::uint32_t y, const ParameterState* parameter, const Node* nodes);

  bool empty() const { return reads.empty() && tensors.empty() && peeked.empty(); }
  void clear();

 private:
  // A hash table of positions in `reads`. std::unordered_map would allocate in every step.
  std::uint32_t& slot(const ParameterState* parameter) {
    for (std::size_t i = std::hash<const void*>{}(parameter) * 0x9e3779b97f4a7c15 >> 32;; ++i) {
      std::uint32_t& entry = table_[i & (table_.size() - 1)];
      if (entry == none || reads[entry].parameter.get() == parameter) return entry;
    }
  }
  std::vector<std::uint32_t> table_ = std::vector<std::uint32_t>(64, none);

  // A walk back from y, latest node first, that goes only as far as it is asked to.
  struct Walk {
    std::uint32_t y;
    std::priority_queue<std::uint32_t> waiting{};
    std::unordered_map<const ParameterState*, std::uint32_t> seen{};
  };
  std::optional<Walk> walk_;
};

}  // namespace tapegrad
