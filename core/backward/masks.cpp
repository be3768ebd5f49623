#include <algorithm>
#include <map>

#include <tapegrad/core/backward/masks.hpp>

namespace tapegrad {
namespace {

// One number that can be read now needs no nodes, which keeps long scalar programs small.
bool is_known(Var mask) { return current_tape().can_read() && mask.shape().rank() == 0; }

bool moves_elements(const Op& op) {
  return op.kernels.prepare &&
         (op.kind == Kind::layout || op.kind == Kind::index || op.kind == Kind::transpose);
}

bool is_factor(const Op& op, std::size_t k) { return op.kind == Kind::matmul && k < 2; }

Var fitted_to(Var mask, const Shape& shape) {
  if (mask.shape().rank() == 0 || mask.shape() == shape) return mask;
  return sum_to(broadcast_to(mask, *broadcast_shapes(mask.shape(), shape)), shape);
}

Var carried(Var mask, Var y, std::size_t k);

// A composed op depends on its input as the ops of its `forward` do.
Var carried_through_forward(Var mask, Var y, std::size_t k) {
  std::map<Index, Var> waiting{{y.input(0).index(), mask}};
  for (Index wanted = y.input(k).index(); !waiting.empty();) {
    const auto last = waiting.extract(std::prev(waiting.end()));
    if (last.key() == wanted) return last.mapped();
    const Var node = current_tape().at(last.key());
    bool is_inside = true;
    for (std::size_t i = 1; i < y.input_count(); ++i) is_inside &= y.input(i).index() != last.key();
    for (std::size_t i = 0; is_inside && i < node.input_count(); ++i) {
      const Var x = node.input(i), own = carried(last.mapped(), node, i);
      waiting[x.index()] =
          waiting[x.index()] + (own.is_recorded() ? fitted_to(own, x.shape()) : 1.0);
    }
  }
  return {};
}

// The mask of y's input k, given y's own. None if any element may matter.
Var carried(Var mask, Var y, std::size_t k) {
  const Op& op = y.op();
  const Shape shape = y.shape();
  if (moves_elements(op)) return op.vjp(k, broadcast_to(mask, shape), y);
  if (!is_factor(op, k) && op.kind != Kind::opaque) return mask;
  if (mask.size() == 1) return mask.shape().rank() == 0 ? mask : reshape(mask, {});
  if (op.kind == Kind::matmul)  // rows of the first factor, and columns of the second
    return sum_to(broadcast_to(mask, shape), shape.with(shape.rank() - 1 - k, 1));
  return op.forward ? carried_through_forward(mask, y, k) : Var{};
}

// A product's rule sums over rows or columns of the other factor, so masked ones are cleared first.
Var without_masked_terms(Var part, Var g, Var y, std::size_t k, Var mask) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (current_tape().can_read() &&
      std::ranges::all_of(y.input(1 - k).value().to_vector(), is_finite))
    return part;
  Arg factors[] = {y.input(0), y.input(1)};
  factors[1 - k] = where(Mask(carried(mask, y, 1 - k)), factors[1 - k], 0);
  return y.op().vjp(k, g, record(y.op(), factors, y.shape()));
}

}  // namespace

Var Masks::follow(Var part, Var g, Var y, std::size_t k, bool is_first_part) {
  const Op& op = y.op();
  Var mask = of(y.index());
  if (start_at(op)) {
    mask = op.vjp(k, mask.is_recorded() ? mask : Var(1.0), y);
  } else if (mask.is_recorded()) {
    if (is_factor(op, k) && mask.size() > 1) part = without_masked_terms(part, g, y, k, mask);
    mask = carried(mask, y, k);
    if (mask.is_recorded() && !moves_elements(op)) {
      const bool is_number = is_known(mask) && part.shape().rank() == 0;
      part = !is_number ? where(Mask(mask), part, 0) : Mask(mask) ? part : 0.0;
    }
  }
  add(y.input(k), mask, is_first_part);
  return part;
}

// A node's mask joins those of all its parts, and it has none if one of them has none.
void Masks::add(Var x, Var mask, bool is_first_part) {
  if (!mask.is_recorded() || (!is_first_part && !masks_.contains(x.index())))
    return forget(x.index());
  mask = fitted_to(mask, x.shape());
  Var& joined = masks_[x.index()];
  if (is_first_part) {
    joined = mask;
  } else if (is_known(joined) && is_known(mask)) {
    joined = Mask(joined) ? joined : mask;
  } else {
    joined = joined + mask;
  }
}

}  // namespace tapegrad
