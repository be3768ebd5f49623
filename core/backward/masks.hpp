#pragma once

#include <unordered_map>

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad {

// An adjoint that came through where() is zero in the branch not taken, and has to stay zero even
// if a slope there is infinite, as that of log at 0 is. So it travels with a mask that is non-zero
// where some taken branch depends on the element. Any other 0 * infinity is NaN, as it should be.
class Masks {
 public:
  static bool start_at(const Op& op) { return op.kernels.algebra == Algebra::choice; }

  // Returns what is left of `part`, which y's rule made of g for input k, and notes that input's
  // mask.
  Var follow(Var part, Var g, Var y, std::size_t k, bool is_first_part);
  // Notes the mask of one more part of x's adjoint; Var{} if that part has none.
  void add(Var x, Var mask, bool is_first_part);
  Var of(Index node) const { return masks_.contains(node) ? masks_.at(node) : Var{}; }
  void replace_each(FunctionRef<Var(Var)> replaced) {
    for (auto& [node, mask] : masks_) mask = replaced(mask);
  }
  void forget(Index node) { masks_.erase(node); }

 private:
  std::unordered_map<Index, Var> masks_;
};

}  // namespace tapegrad
