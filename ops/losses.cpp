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
  template <class V>
  static V value(V y, V t) {
    return (y - t) * (y - t);
  }
  static Var vjp(std::size_t wrt, Var g, Var loss) {
    const Var slope = g * (2 * loss.attributes().scale) * (loss.input(0) - loss.input(1));
    return wrt == 0 ? slope : -slope;
  }
};
constexpr Kernels squared_error{.prepare = prepare_total<SquaredError>, .algebra = Algebra::sum};
constexpr Op mse_op{"mse", Kind::reduction, SquaredError::vjp, squared_error};
constexpr Op half_sse_op{"half_sse", Kind::reduction, SquaredError::vjp, squared_error};

// softplus(z) - z t, arranged so that the large terms cancel exactly.
struct LogisticLoss {
  static constexpr auto name = "logistic_loss";
  template <class V>
  static V value(V z, V t) {
    return (max(z, 0) - z * t) + log1p(exp(-abs(z)));
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var z, Var t) {
    return wrt == 0 ? g * (sigmoid(z) - t) : -g * z;
  }
};

// The loss of each row, as a column. Also returns the classes as a column.
std::pair<Var, Var> losses_by_row(const Arg& logits, const Arg& classes) {
  const Shape shape = logits.shape();
  const Shape column = shape.rank() > 0 ? shape.with(shape.rank() - 1, 1) : shape;
  Shape given = classes.shape();
  if (given.rank() + 1 == shape.rank()) given.push_back(1);
  if (shape.rank() == 0 || given != column) {
    fail_at(site_of(logits),
            "cross_entropy: logits of shape {} need one class index for each row, "
            "not shape {}; for one-hot targets use -sum(t * log_softmax(z))",
            shape, classes.shape());
  }
  const Var index = reshape(classes, column);
  const Var shifted = logits - stop_gradient(max(logits, -1, true));
  return {log(sum(exp(shifted), -1, true)) - gather(shifted, -1, index), index};
}

}  // namespace

Var mse(Arg prediction, Arg target) {
  require_same_shape("mse", prediction, target);
  return record(mse_op, {prediction, target}, {},
                {.scale = 1 / static_cast<double>(target.size())});
}

Var half_sse(Arg prediction, Arg target) {
  require_same_shape("half_sse", prediction, target);
  return record(half_sse_op, {prediction, target}, {}, {.scale = 0.5});
}

Var mae(Arg prediction, Arg target) {
  const Caller caller(prediction);
  require_same_shape("mae", prediction, target);
  return mean(abs(prediction - target));
}

Var huber_with(Arg prediction, Arg target, double delta) {
  const Caller caller(prediction);
  require_same_shape("huber", prediction, target);
  if (!(delta > 0)) fail_at(site_of(prediction), "huber: delta is {}, and must be positive", delta);
  const Var error = prediction - target, limited = clamp(error, -delta, delta);
  return mean(limited * fma(-0.5, limited, error));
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
  return reshape(losses_by_row(logits, classes).first, classes.shape());
}

Var cross_entropy(Arg logits, Arg classes) {
  const Caller caller(logits);
  return mean(losses_by_row(logits, classes).first);
}

Var weighted_cross_entropy(Arg logits, Arg classes, Arg weights) {
  const Caller caller(logits);
  if (weights.shape() != Shape{logits.shape().cols()}) {
    fail_at(site_of(logits),
            "cross_entropy: logits of shape {} need one weight for each class, "
            "not shape {}",
            logits.shape(), weights.shape());
  }
  const auto [losses, index] = losses_by_row(logits, classes);
  const Var each = gather(weights, 0, reshape(index, {-1}));
  return sum(each * reshape(losses, {-1})) / sum(each);
}

}  // namespace tapegrad
