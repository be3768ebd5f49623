#pragma once

#include <unordered_map>

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad {

// An adjoint that came through where() is zero in the branch not taken, and has to stay zero even
// if a slope there is infinite, as that of log at 0 is. So it travels with a mask that is non-zero
// where some taken branch depends on the element. Any other 0 * infinity is NaN, as it should be.
class Branches {
 public:
  static bool start_at(const Op* op) { return op == &Elementwise<Where, Arg, Arg, Arg>::op; }
  bool any() const { return masks_.has_value(); }

  // Returns what is left of `part`, which y's rule gave for one input, and notes that input's mask.
  [[gnu::noinline]] Var follow(Var part, Var y, std::size_t wrt, bool first) {
    join(y.input(wrt), confine(part, y, wrt), first);
    return part;
  }
  void forget(Var y) { masks_->erase(y.index()); }

 private:
  // Zeroes `part`, which y's rule gave for one input, outside y's mask. Returns the input's mask.
  Var confine(Var& part, Var y, std::size_t wrt) {
    const Op& op = y.op();
    if (!masks_) masks_.emplace();
    const auto found = masks_->find(y.index());
    const Var mask = found == masks_->end() ? Var{} : found->second;
    if (start_at(&op)) {
      return op.vjp(wrt, mask.is_recorded() ? mask : Var(1.0), y);
    }
    if (!mask.is_recorded()) return {};
    if (op.kind == Kind::layout || op.kind == Kind::index || op.kind == Kind::transpose) {
      return op.vjp(wrt, broadcast_to(mask, y.shape()), y);  // it moves as the adjoint does
    }
    const bool lines_up = op.kind == Kind::elementwise || op.kind == Kind::reduction;
    if (!lines_up && mask.size() != 1) return {};
    const Var carried = lines_up ? mask : reshape(mask, {});
    if (!is_known(carried) || part.shape().rank() > 0) {
      part = where(Mask(carried), part, 0);
    } else if (!Mask(carried)) {
      part = 0.0;
    }
    return carried;
  }

  // Joins the mask of a new contribution to an input's adjoint with those of the earlier ones.
  void join(Var x, Var mask, bool first) {
    if (!mask.is_recorded() || (!first && !masks_->contains(x.index()))) {
      masks_->erase(x.index());
      return;
    }
    if (mask.shape().rank() > 0) {
      mask = sum_to(broadcast_to(mask, *broadcast_shapes(mask.shape(), x.shape())), x.shape());
    }
    Var& joined = (*masks_)[x.index()];
    if (first) {
      joined = mask;
    } else if (is_known(joined) && is_known(mask)) {
      joined = Mask(joined) ? joined : mask;
    } else {
      joined = joined + mask;
    }
  }

  // One number that can be read now needs no nodes, which keeps long scalar programs small.
  static bool is_known(Var mask) { return !current_tape().shapes_only && mask.shape().rank() == 0; }

  std::optional<std::unordered_map<std::uint32_t, Var>> masks_;
};

}  // namespace tapegrad
