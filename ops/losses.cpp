#include <tapegrad/core/kernels/reduce.hpp>
#include <tapegrad/ops/exponential.hpp>
#include <tapegrad/ops/losses.hpp>
#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/reduce.hpp>
#include <tapegrad/ops/shape.hpp>
#include <tapegrad/ops/softplus.hpp>

namespace tapegrad {
namespace {

void require_same_shape(const char* loss, const Arg& prediction, const Arg& target) {
  if (prediction.shape() == target.shape()) return;
  fail_at(site_of(prediction),
          "{}: the prediction has shape {} and the target {}; losses never "
          "broadcast, so reshape one of them",
          loss, prediction.shape(), target.shape());
}

// scale * sum((y - t)^2), whose slope in y is 2 scale (y - t).
struct SquaredError {
  static Var vjp(std::size_t wrt, Var g, Var loss) {
    const Var slope =
        g * (2 * loss.settings().as<Scale>().factor) * (loss.input(0) - loss.input(1));
    return wrt == 0 ? slope : -slope;
  }
};
constexpr Op mse_op{"mse", Kind::reduction, SquaredError::vjp, squared_error_kernels};
constexpr Op half_sse_op{"half_sse", Kind::reduction, SquaredError::vjp, squared_error_kernels};

// log(sum(exp(z))) - z[class], whose slope is softmax(z) - onehot(class).
struct CrossEntropy {
  static constexpr auto name = "cross_entropy";
  static constexpr bool has_fixed_rule = true;
  std::uint32_t axis;
  Var forward(Var z, Var classes) const {
    const Var shifted = z - stop_gradient(max(z, axis, true));
    return log(sum_to(exp(shifted), classes.shape())) -
           gather(shifted, static_cast<int>(axis), classes);
  }
  Var vjp(int k, Var g, Var /*y*/, Var z, Var classes) const {
    if (k == 1) return {};
    const Var onehot =
        record(scatter_op, {broadcast_to(1, classes.shape()), classes}, z.shape(), Along{axis});
    return g * (softmax(z, static_cast<int>(axis)) - onehot);
  }
};

// Whether there is one class for each position outside this axis, which may be kept with size 1.
bool fits_classes(const Shape& logits, const Shape& classes, std::size_t axis) {
  return classes == logits.without(axis) || classes == logits.with(axis, 1);
}

// The last axis, or axis 1 as in PyTorch: whichever fits.
int class_axis(const Arg& logits, const Arg& classes) {
  const Shape shape = logits.shape();
  if (shape.rank() < 3 || shape[1] == 1 || !fits_classes(shape, classes.shape(), 1)) return -1;
  if (!fits_classes(shape, classes.shape(), shape.rank() - 1)) return 1;
  fail_at(
      site_of(logits),
      "cross_entropy: for logits of shape {} and classes of shape {}, the classes may lie along "
      "axis 1 or the last; say which with cross_entropy_with(logits, classes, axis)",
      shape, classes.shape());
}

// The losses, in the shape of the logits with one class.
Var class_losses(const Arg& logits, const Arg& classes, int axis) {
  const Shape shape = logits.shape();
  const std::uint32_t along = detail::checked_axis("cross_entropy", logits, axis, shape.rank());
  if (!fits_classes(shape, classes.shape(), along)) {
    fail_at(site_of(logits),
            "cross_entropy: logits of shape {} need one class index for each row, "
            "not shape {}; for one-hot targets use -sum(t * log_softmax(z))",
            shape, classes.shape());
  }
  return composed(CrossEntropy{along}, logits, reshape(classes, shape.with(along, 1)));
}

}  // namespace

Var mse(Arg prediction, Arg target) {
  require_same_shape("mse", prediction, target);
  return record(mse_op, {prediction, target}, {}, Scale{1 / static_cast<double>(target.size())});
}

Var half_sse(Arg prediction, Arg target) {
  require_same_shape("half_sse", prediction, target);
  return record(half_sse_op, {prediction, target}, {}, Scale{0.5});
}

Var mae(Arg prediction, Arg target) {
  const Caller caller(prediction);
  require_same_shape("mae", prediction, target);
  return mean(abs(prediction - target));
}

Var huber_each(Arg prediction, Arg target, double delta) {
  const Caller caller(prediction);
  require_same_shape("huber", prediction, target);
  if (!(delta > 0)) fail_at(site_of(prediction), "huber: delta is {}, and must be positive", delta);
  const Var error = prediction - target, limited = clamp(error, -delta, delta);
  return limited * fma(-0.5, limited, error);
}

Var huber_with(Arg prediction, Arg target, double delta) {
  const Caller caller(prediction);
  return mean(huber_each(prediction, target, delta));
}

Var binary_cross_entropy_each(Arg logits, Arg target) {
  require_same_shape("binary_cross_entropy_with_logits", logits, target);
  return elementwise<LogisticLoss>(logits, target);
}

Var binary_cross_entropy_with_logits(Arg logits, Arg target) {
  const Caller caller(logits);
  return mean(binary_cross_entropy_each(logits, target));
}

Var cross_entropy_each(Arg logits, Arg classes) {
  const Caller caller(logits);
  return reshape(class_losses(logits, classes, class_axis(logits, classes)), classes.shape());
}

Var cross_entropy_with(Arg logits, Arg classes, int axis) {
  const Caller caller(logits);
  return mean(class_losses(logits, classes, axis));
}

Var cross_entropy(Arg logits, Arg classes) {
  return cross_entropy_with(logits, classes, class_axis(logits, classes));
}

Var weighted_cross_entropy(Arg logits, Arg classes, Arg weights) {
  const Caller caller(logits);
  const Var losses = flatten(cross_entropy_each(logits, classes));
  const Shape shape = logits.shape();
  if (weights.shape() != Shape{class_axis(logits, classes) == 1 ? shape[1] : shape.cols()}) {
    fail_at(site_of(logits),
            "cross_entropy: logits of shape {} need one weight for each class, not shape {}", shape,
            weights.shape());
  }
  const Var each = gather(weights, 0, flatten(classes));
  return sum(each * losses) / sum(each);
}

}  // namespace tapegrad
