// Reductions along axes: sum(x), sum(x, 0), sum(x, {0, -1}, true). With keepdims, the reduced axes
// stay, with size 1.
#pragma once

#include <tapegrad/ops/compare.hpp>

namespace tapegrad {

// Some axes, or all of them if none is given.
struct Axes {
  template <std::integral... Axis>
    requires(sizeof...(Axis) <= Shape::max_rank)
  Axes(Axis... each) : list{static_cast<int>(each)...}, count(sizeof...(Axis)) {}
  std::array<int, Shape::max_rank> list;
  std::size_t count;
};

Var sum(Arg x, Axes axes = {}, bool keepdims = false);
Var mean(Arg x, Axes axes = {}, bool keepdims = false);
Var prod(Arg x, Axes axes = {}, bool keepdims = false);
// Ties share the gradient equally.
Var max(Arg x, Axes axes = {}, bool keepdims = false);
Var min(Arg x, Axes axes = {}, bool keepdims = false);
// The position of the first extreme along an axis.
Var argmax(Arg x, int axis = -1, bool keepdims = false);
Var argmin(Arg x, int axis = -1, bool keepdims = false);
// The sum of squared deviations over n - correction. PyTorch's default is 1, NumPy's 0.
Var var(Arg x, Axes axes = {}, bool keepdims = false, double correction = 1);
Var stddev(Arg x, Axes axes = {}, bool keepdims = false, double correction = 1);
// The square root of the sum of squares. Its gradient at zero is zero.
Var norm(Arg x, Axes axes = {}, bool keepdims = false);

// A factor that keeps the squares of numbers of this size in range: 1, unless the size is extreme.
// It has no gradient.
Var safe_scale(Arg size);

// log(sum(exp(x))), without overflow.
Var logsumexp(Arg x, Axes axes = {}, bool keepdims = false);
// exp(x) / sum(exp(x)) along an axis, and its logarithm.
Var softmax(Arg x, int axis = -1);
Var log_softmax(Arg x, int axis = -1);

// With a Var or a double second, these compare element by element, like std::max and std::min.
template <class T>
concept NotAnAxis = std::floating_point<T> || std::derived_from<T, Var>;
template <NotAnAxis T>
Var max(Arg a, T b) {
  return maximum(a, b);
}
template <NotAnAxis T>
Var min(Arg a, T b) {
  return minimum(a, b);
}
// Without these, `using std::max; max(a, b)` would branch on the values, which a plan cannot.
template <std::derived_from<Var> V>
TAPEGRAD_INLINE Var max(const V& a, const V& b) {
  return maximum(a, b);
}
template <std::derived_from<Var> V>
TAPEGRAD_INLINE Var min(const V& a, const V& b) {
  return minimum(a, b);
}
// With a whole number second, they reduce along that axis. An elementwise op has no axes, so in its
// `vjp` the number is one to compare with, as it is in its `value`.
namespace detail {
bool in_elementwise_rule();
}
template <std::integral N>
Var max(Arg x, N n) {
  return detail::in_elementwise_rule() ? maximum(x, n) : max(x, Axes(n));
}
template <std::integral N>
Var min(Arg x, N n) {
  return detail::in_elementwise_rule() ? minimum(x, n) : min(x, Axes(n));
}
// These two ignore a NaN, as <cmath> does.
inline Var fmax(Arg a, Arg b) { return where((a >= b) | isnan(b), a, b); }
inline Var fmin(Arg a, Arg b) { return where((a <= b) | isnan(b), a, b); }

}  // namespace tapegrad
