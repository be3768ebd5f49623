// A tape copies each parameter that it reads. Copies of large ones are kept for the next tape,
// which has to renew only what has changed since: nothing, a few rows of an embedding, or
// everything.
#pragma once

#include <unordered_map>

#include <tapegrad/core/recording/stored.hpp>

namespace tapegrad {

class Copies {
 public:
  // The parameter's value, which stays as it is until `end_tape`. Null if it is small, or if this
  // tape has had an earlier value.
  std::byte* of(ParameterState& parameter, Dtype dtype);
  // Drops the copies that have not been used for some time.
  void end_tape();
  bool empty() const { return copies_.empty(); }

 private:
  struct Copy {
    std::weak_ptr<ParameterState> parameter;
    std::shared_ptr<std::byte> memory;
    Dtype dtype = f64;
    std::uint64_t version = 0;
    unsigned tapes_ago = 0;
  };
  std::unordered_map<const ParameterState*, Copy> copies_;
};

}  // namespace tapegrad
