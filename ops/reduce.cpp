#include <numeric>

#include <tapegrad/core/kernels/reduce.hpp>
#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/power.hpp>
#include <tapegrad/ops/reduce.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// The shapes of one reduction of x.
struct Reduced {
  Caller caller;
  Shape kept, result;
  double count = 1;  // elements to each result

  Reduced(const char* op, const Arg& x, Axes axes, bool keepdims) : caller(x) {
    const Shape from = x.shape();
    std::array<bool, Shape::max_rank> chosen{};
    for (const int axis : std::span(axes.list.data(), axes.count)) {
      if (std::exchange(chosen[detail::checked_axis(op, x, axis, from.rank())], true)) {
        fail_at(site_of(x), "{}: axis {} is given twice", op, axis);
      }
    }
    for (std::size_t i = 0; i < from.rank(); ++i) {
      const bool reduced = chosen[i] || axes.count == 0;
      kept.push_back(reduced ? 1 : from[i]);
      if (keepdims || !reduced) result.push_back(kept[i]);
      if (reduced) count *= static_cast<double>(from[i]);
    }
  }
  // Leading axes can be dropped by the reduction itself.
  Var by(const Op& op, Var x) const {
    return result.stretches_to(kept) ? reduce_to(op, x, result)
                                     : reshape(reduce_to(op, x, kept), result);
  }
};

// For each position along the middle axis, the product of the others: that of its partner in the
// other half, and of all other pairs. Nothing is divided, so zeros are no special case, at any
// order.
Var others_along_middle(Var x) {
  const Shape shape = x.shape();
  const Var one = broadcast_to(1, shape.with(1, 1));
  if (shape[1] == 1) return one;
  const auto count = static_cast<std::int64_t>(shape[1]), half = (count + 1) / 2;
  const Var a = slice(x, 1, 0, half), rest = slice(x, 1, half),
            b = count % 2 ? concat({rest, one}, 1) : rest;
  const Var pairs = others_along_middle(a * b);
  return concat({pairs * b, slice(pairs * a, 1, 0, count - half)}, 1);
}

// Each element is reduced with those that share its position outside the run of reduced axes.
Var product_of_others(Var x, const Shape& reduced) {
  const Shape shape = x.shape();
  std::size_t last = Shape::max_rank - 1, inner = 1;
  while (last > 0 && shape.aligned(last) == reduced.aligned(last)) inner *= shape.aligned(last--);
  const std::size_t count = shape.size() / reduced.size(), outer = reduced.size() / inner;
  return reshape(others_along_middle(reshape(x, {outer, count, inner})), shape);
}

constexpr Op prod_op{"prod", Kind::reduction,
                     [](std::size_t, Var g, Var y) {
                       const Var x = y.input(0);
                       return x.size() == 0 ? Var{} : g * product_of_others(x, y.shape());
                     },
                     reduction_kernels<Multiplying>(prepare_prod)};

// The elements that equal the extreme share its gradient. It may have taken several nodes to find,
// so those after the first weigh each winner by the number of ties behind it.
Var ties_behind(Var y) {
  const Var x = y.input(0);
  const bool chained = &x.op() == &y.op() && y.settings().as<Stage>().continues;
  return chained ? (x == y) * sum_to(ties_behind(x), x.shape()) : Var(x == y);
}
Var share_among_ties(std::size_t, Var g, Var y) {
  const Var ties = ties_behind(y);
  return ties * (g / sum_to(ties, y.shape()));
}
constexpr Op max_op{"max", Kind::reduction, share_among_ties,
                    reduction_kernels<Largest>(prepare_max)};
constexpr Op min_op{"min", Kind::reduction, share_among_ties,
                    reduction_kernels<Smallest>(prepare_min)};

Var extreme(const Op& op, const Arg& x, Axes axes, bool keepdims) {
  const Reduced reduced(op.name, x, axes, keepdims);
  if (reduced.count == 0)
    fail_at(site_of(x), "{}: shape {} has no elements to choose from", op.name, x.shape());
  return reduced.by(op, x);
}

// The largest element where it is finite: subtracting it leaves exponents of at most 0.
Var shift_for_exp(Var x, const Shape& kept) {
  const Var largest = reduce_to(max_op, x, kept);
  return stop_gradient(where(isfinite(largest), largest, 0));
}

// The first position along an axis that holds the extreme, or a NaN.
Var position_of(const Op& op, const Arg& x, int axis, bool keepdims) {
  const Caller caller(x);
  const Mask found = (x == extreme(op, x, axis, true)) | isnan(x);
  const std::size_t rank = x.shape().rank(), along = detail::checked_axis(op.name, x, axis, rank);
  Shape line{x.shape()[along]};
  detail::require_exact_indices(op.name, x, line[0]);
  while (line.rank() < rank - along) line.push_back(1);
  std::vector<double> positions(line.size());
  std::ranges::iota(positions, 0);
  return stop_gradient(min(where(found, Tensor(line, positions), infinity), axis, keepdims));
}

struct SafeScale : Flat {
  static constexpr auto name = "safe_scale";
  static constexpr bool has_fixed_rule = true;
  static auto value(auto size) {
    const auto is_usual = (size > 1e-4 && size < 1e4) || size <= 0 || !(size < infinity);
    return where(is_usual, 1, where(size < 1e-30, 1e-16, 1) / size);
  }
};

struct Softmax {
  static constexpr auto name = "softmax";
  static constexpr bool has_fixed_rule = true;
  std::uint32_t axis;
  Var forward(Var x) const {
    const Shape kept = x.shape().with(axis, 1);
    const Var e = exp(x - stop_gradient(reduce_to(max_op, x, kept)));
    return e / reduce_to(sum_op, e, kept);
  }
  Var vjp(Var g, Var y, Var /*x*/) const {
    return y * (g - sum_to(g * y, y.shape().with(axis, 1)));
  }
};

// The slope of |x| is x / |x|, and is taken to be 0 at 0.
struct Norm {
  static constexpr auto name = "norm";
  static constexpr bool has_fixed_rule = true;
  Axes axes;
  Var forward(Var x) const {
    const Var scale = x.size() > 0 ? safe_scale(max(abs(x), axes, true)) : 1.0;
    return sqrt(sum(square(x * scale), axes, true)) / scale;
  }
  static Var vjp(Var g, Var y, Var x) { return g * (x / where(y == 0, infinity, y)); }
};

}  // namespace

Var sum(Arg x, Axes axes, bool keepdims) { return Reduced("sum", x, axes, keepdims).by(sum_op, x); }

Var mean(Arg x, Axes axes, bool keepdims) {
  const Reduced reduced("mean", x, axes, keepdims);
  return reduced.by(sum_op, x) / reduced.count;
}

Var prod(Arg x, Axes axes, bool keepdims) {
  return Reduced("prod", x, axes, keepdims).by(prod_op, x);
}

Var max(Arg x, Axes axes, bool keepdims) { return extreme(max_op, x, axes, keepdims); }

Var min(Arg x, Axes axes, bool keepdims) { return extreme(min_op, x, axes, keepdims); }

bool detail::in_elementwise_rule() {
  const Recording& tape = current_tape();
  return tape.differentiating != no_index &&
         tape.nodes[tape.differentiating].op->kind == Kind::elementwise;
}

Var argmax(Arg x, int axis, bool keepdims) { return position_of(max_op, x, axis, keepdims); }

Var argmin(Arg x, int axis, bool keepdims) { return position_of(min_op, x, axis, keepdims); }

Var var(Arg x, Axes axes, bool keepdims, double correction) {
  const Reduced reduced("var", x, axes, keepdims);
  return reduced.by(sum_op, square(x - mean(x, axes, true))) /
         std::max(reduced.count - correction, 0.0);
}

Var stddev(Arg x, Axes axes, bool keepdims, double correction) {
  const Reduced reduced("stddev", x, axes, keepdims);
  return norm(x - mean(x, axes, true), axes, keepdims) /
         std::sqrt(std::max(reduced.count - correction, 0.0));
}

Var norm(Arg x, Axes axes, bool keepdims) {
  const Reduced reduced("norm", x, axes, keepdims);
  return reshape(composed(Norm{axes}, x), reduced.result);
}

Var safe_scale(Arg size) { return stop_gradient(elementwise<SafeScale>(size)); }

Var logsumexp(Arg x, Axes axes, bool keepdims) {
  const Reduced reduced("logsumexp", x, axes, keepdims);
  const Var shift = shift_for_exp(x, reduced.kept), total = sum_to(exp(x - shift), reduced.kept);
  const Mask nothing = total == 0;  // every element is -infinity, and has no gradient
  return reshape(log(total + nothing) + where(nothing, -infinity, shift), reduced.result);
}

Var softmax(Arg x, int axis) {
  const Caller caller(x);
  return composed(Softmax{detail::checked_axis("softmax", x, axis, x.shape().rank())}, x);
}

Var log_softmax(Arg x, int axis) {
  const Reduced reduced("log_softmax", x, axis, true);
  const Var shifted = x - stop_gradient(reduced.by(max_op, x));
  return shifted - log(reduced.by(sum_op, exp(shifted)));
}

}  // namespace tapegrad
