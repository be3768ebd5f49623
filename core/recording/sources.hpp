// What a tape has read from outside itself.
#pragma once

#include <queue>
#include <unordered_map>

#include <tapegrad/core/recording/node.hpp>
#include <tapegrad/core/recording/stored.hpp>

namespace tapegrad {

class Sources {
 public:
  // One value of one parameter. A parameter that changes while the tape lives is read again.
  struct Read {
    std::shared_ptr<ParameterState> parameter;
    std::uint64_t version;
    Index node;
    Index earlier = no_index;   // the previous read of the same parameter
    Index assigned = no_index;  // shapes only: the node that is to replace the value
  };

  std::vector<Read> reads;
  std::vector<Tensor> tensors;                // shapes only: the tensors behind the leaves
  std::vector<const ParameterState*> peeked;  // shapes only: those whose values bypassed the tape
  std::vector<std::shared_ptr<const void>> held;  // what the settings of nodes point to

  // Null if the parameter has not been read.
  Read* latest(const ParameterState* parameter) {
    const Index found = slot(parameter);
    return found == no_index ? nullptr : &reads[found];
  }
  Read& add(const std::shared_ptr<ParameterState>& parameter, Index node);
  // Notes that the stored value is read behind the back of this tape, which has shapes only.
  void peek(const ParameterState& parameter);

  // The latest value of the parameter that node y was computed from; no_index if there is none.
  Index seen_by(Index y, const ParameterState* parameter, const Node* nodes);

  std::size_t count() const { return reads.size() + tensors.size(); }
  bool empty() const { return reads.empty() && tensors.empty() && peeked.empty() && held.empty(); }
  void clear();

 private:
  // A hash table of positions in `reads`. std::unordered_map would allocate in every step.
  Index& slot(const ParameterState* parameter) {
    for (std::size_t i = std::hash<const void*>{}(parameter) * 0x9e3779b97f4a7c15 >> 32;; ++i) {
      Index& entry = table_[i & (table_.size() - 1)];
      if (entry == no_index || reads[entry].parameter.get() == parameter) return entry;
    }
  }
  std::vector<Index> table_ = std::vector<Index>(64, no_index);

  // A walk back from y, latest node first, that goes only as far as it is asked to.
  struct Walk {
    Index y;
    std::priority_queue<Index> waiting{};
    std::unordered_map<const ParameterState*, Index> seen{};
  };
  std::optional<Walk> walk_;
};

}  // namespace tapegrad
