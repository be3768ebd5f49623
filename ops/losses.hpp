// Losses. They never broadcast: a prediction of shape [3, 1] against a target of [3] is an error.
#pragma once

#include <tapegrad/ops/sigmoid.hpp>

namespace tapegrad {

// mean((y - t)^2), and the tutorials' 1/2 sum((y - t)^2).
Var mse(Arg prediction, Arg target);
Var half_sse(Arg prediction, Arg target);

// mean(|y - t|).
Var mae(Arg prediction, Arg target);

// The mean of d^2 / 2 where |d| = |y - t| is at most delta, and of delta (|d| - delta / 2) beyond.
Var huber_with(Arg prediction, Arg target, double delta);
Var huber_each(Arg prediction, Arg target, double delta);  // without the mean
inline Var huber(Arg prediction, Arg target) { return huber_with(prediction, target, 1); }

// softplus(z) - z t, arranged so that the large terms cancel exactly.
struct LogisticLoss {
  static constexpr auto name = "logistic_loss";
  static auto value(auto z, auto t) { return (max(z, 0) - z * t) + log1p(exp(-abs(z))); }
  static auto vjp(int k, auto g, auto /*y*/, auto z, auto t) {
    return k == 0 ? g * (sigmoid(z) - t) : -g * z;
  }
};
TAPEGRAD_BUILT_IN(LogisticLoss, Arg, Arg);

// The mean of softplus(z) - z t, for targets from 0 to 1.
Var binary_cross_entropy_with_logits(Arg logits, Arg target);
Var binary_cross_entropy_each(Arg logits, Arg target);  // without the mean

// The mean of -log_softmax(logits)[class]. `classes` holds a whole number from 0 for each row. The
// classes lie along the last axis, or along axis 1 as in PyTorch; where both fit, give the axis.
// With weights, one for each class, it is a weighted mean.
Var cross_entropy(Arg logits, Arg classes);
Var cross_entropy_with(Arg logits, Arg classes, int axis);
Var cross_entropy_each(Arg logits, Arg classes);  // without the mean, in the shape of `classes`
Var weighted_cross_entropy(Arg logits, Arg classes, Arg weights);

}  // namespace tapegrad
