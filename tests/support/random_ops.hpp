// The body of a random program. Operands are kept inside each op's domain and results near 1, so
// that rounding errors stay small.
#pragma once

#include <algorithm>

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/all.hpp>

namespace tapegrad::testing {

struct ProgramOptions {
  Dtype dtype = f64;
  bool state = false;         // assignments, dropout and an optimiser
  bool gradients = true;      // derivatives within the program, nested up to twice
  bool stop_gradient = true;  // which finite differences see through
  bool opaque = true;         // kernels, which cannot be exported
};

struct Recorded {
  std::vector<Var> outputs;
  Var loss;  // one number that depends on every output
  // Continuous values whose signs choose the branches of the ops with kinks or steps, in order.
  // Two runs are comparable as long as these signs agree.
  std::vector<Var> kinks;
};

namespace generator {

inline Var unit(Var x) { return 0.8 * sin(x); }
inline Var positive(Var x) { return 1.5 + sin(x); }

// Users' ops of each kind, with settings.
struct Wave {
  static constexpr auto name = "wave";
  double frequency;
  auto value(auto x, auto y) const { return sin(frequency * x) * y; }
  auto vjp(int k, auto g, auto, auto x, auto y) const {
    return g * (k == 0 ? frequency * cos(frequency * x) * y : sin(frequency * x));
  }
};
struct Bump {
  static constexpr auto name = "bump";
  double height;
  Var forward(Var x, Var y) const { return height * exp(-square(x - y)); }
  static Var vjp(int k, Var g, Var bump, Var x, Var y) {
    return (k == 0 ? -2 : 2) * g * bump * (x - y);
  }
};
struct Rotated {
  static constexpr auto name = "rotated";
  bool is_forwards;
  static Shape shape(Shape x) { return x; }
  template <class T>
  void kernel(Array<T> y, Array<const T> x) const {
    for (std::size_t i = 0; i < x.size(); ++i)
      y[(i + (is_forwards ? 1 : x.size() - 1)) % x.size()] = x[i];
  }
  Var vjp(Var g, Var, Var) const { return opaque(Rotated{!is_forwards}, g); }
};

// One recording: each step applies a random op to values drawn from a growing pool.
class Builder {
 public:
  Builder(Random choices, Random data, const ProgramOptions& options, std::vector<Var> leaves,
          const std::vector<Parameter>& weights, const Generator& noise)
      : choices_(choices),
        data_(data),
        options_(options),
        pool_(std::move(leaves)),
        weights_(weights),
        noise_(noise) {}

  Recorded build() && {
    for (std::size_t steps = 2 + below(24); steps > 0; --steps) pool_.push_back(next(pick()));
    recorded_.outputs = {pool_.back()};
    for (std::size_t more = below(4); more > 0; --more) recorded_.outputs.push_back(pick());
    for (const Var y : recorded_.outputs) {
      recorded_.loss += sum(y * captured(y.shape())) / std::sqrt(count(y));
    }
    return std::move(recorded_);
  }

 private:
  static constexpr std::size_t largest = 20'000;  // elements

  static double count(Var x) { return static_cast<double>(std::max<std::size_t>(x.size(), 1)); }
  std::size_t below(std::size_t limit) { return choices_.below(limit); }
  int axis_of(Var x) { return static_cast<int>(below(x.shape().rank())); }
  Var captured(const Shape& shape) { return data_.uniform(shape, -1, 1, options_.dtype); }
  Var kink(Var x) { return recorded_.kinks.emplace_back(x); }

  // Half of the time the latest value, which makes chains; else any, which makes shared nodes.
  Var pick() { return below(2) ? pool_.back() : pool_[below(pool_.size())]; }
  Var pick(FunctionRef<bool(const Shape&)> fits, const Shape& otherwise) {
    std::vector<Var> fitting;
    for (const Var x : pool_) {
      if (fits(x.shape())) fitting.push_back(x);
    }
    return fitting.empty() ? captured(otherwise) : fitting[below(fitting.size())];
  }
  Var shaped(const Shape& shape) {
    return pick([&](const Shape& other) { return other == shape; }, shape);
  }
  Var partner(const Shape& shape) {
    if (below(8) == 0) return data_.uniform(-1, 1);
    if (below(6) == 0) {  // stretched along any of its axes
      Shape thin = shape;
      for (std::size_t axis = 0; axis < shape.rank(); ++axis)
        thin = below(2) ? thin.with(axis, 1) : thin;
      return captured(thin);
    }
    const auto fits = [&](const Shape& other) {
      const std::optional<Shape> both = broadcast_shapes(shape, other);
      return both && both->size() <= std::max(largest, shape.size());
    };
    return pick(fits, shape);
  }

  Var next(Var x) {
    const bool has_axes = x.shape().rank() > 0;
    switch (below(15)) {
      case 12:
        return x.size() > 0 ? scalar_code(x) : smooth(x);
      case 13:
        return has_axes && x.size() > 0 ? loop(x) : smooth(x);
      case 14:
        return x.shape().rank() > 1 && x.size() > 0 ? on_matrices(x) : lgamma(positive(x));
      case 0:
        return smooth(x);
      case 1:
        return piecewise(x, partner(x.shape()));
      case 2:
      case 3:
        return has_axes ? product(x) : unsqueeze(x, 0);
      case 4:
        return reduction(x);
      case 5:
      case 6:
        return has_axes ? layout(x) : broadcast_to(x, pick().shape());
      case 7:
        return has_axes && x.size() > 0 ? loss(x) : smooth(x);
      case 8:
        return derivative(x);
      case 9:
        return options_.state ? stateful(x) : smooth(x);
      default:
        return arithmetic(x, partner(x.shape()));
    }
  }

  Var smooth(Var x) {
    using Unary = Var (*)(Arg);
    static constexpr Unary anywhere[] = {sin,  cos,       atan,       tanh,     asinh,
                                         erf,  erfc,      sigmoid,    softplus, silu,
                                         gelu, gelu_tanh, normal_cdf, identity};
    static constexpr Unary near_zero[] = {exp,  exp2, expm1, log1p, tan,   asin,
                                          acos, sinh, cosh,  atanh, square};
    static constexpr Unary above_zero[] = {log,  log2, log10,
                                           sqrt, cbrt, [](Arg y) { return acosh(y + 1); }};
    switch (below(4)) {
      case 0:
        return near_zero[below(std::size(near_zero))](unit(x));
      case 1:
        return above_zero[below(std::size(above_zero))](positive(x));
      default:
        return anywhere[below(std::size(anywhere))](x);
    }
  }

  Var arithmetic(Var x, Var y) {
    if (below(2)) std::swap(x, y);
    const Shape both = *broadcast_shapes(x.shape(), y.shape());
    switch (below(16)) {
      case 0:
        return x - y;
      case 1:
      case 2:
        return x * y;
      case 3:
        return x / positive(y);
      case 4:
        return fma(x, y, partner(both));
      case 5:
        return pow(positive(x), unit(y));
      case 6:
        return hypot(x, positive(y));
      case 7:
        return atan2(x, positive(y));
      case 8:
        return rms_step(y, decay(x, y, 0.5, 0.25), decay_squared(positive(y), x, 0.5, 0.25), 0.9,
                        -0.3, 0.1);
      case 9:
        return data_.uniform() < 0.5 ? -x : x + 1;  // a captured flag
      case 10:
        return elementwise(Wave{data_.uniform(0.5, 1)}, x, y);
      case 11:
        return composed(Bump{data_.uniform(0.5, 1)}, x, y);
      case 12:
        return options_.opaque ? opaque(Rotated{true}, x) : x * y;
      default:
        return x + y;
    }
  }

  Var piecewise(Var x, Var y) {
    using Unary = Var (*)(Arg);
    static constexpr Unary at_zero[] = {relu, leaky_relu, elu, abs, sign, step};
    static constexpr Unary at_halves[] = {floor, ceil, trunc, round};
    const std::size_t choice = below(11);
    if (choice < 3) return at_zero[below(std::size(at_zero))](kink(x));
    if (choice < 5) {
      const Var ratio = choice == 3 ? x : x / positive(y);
      const Var nearest = round(2 * ratio);
      kink((2 * ratio - nearest) * cos(std::numbers::pi * nearest));  // a triangle wave
      return choice == 3 ? at_halves[below(std::size(at_halves))](x) : fmod(x, positive(y));
    }
    kink(x - y);
    switch (choice) {
      case 5:
        return maximum(x, y);
      case 6:
        return minimum(x, y);
      case 7:
        return kink(x - (y + 1)), clamp(x, y, y + 1);
      case 8:
        return where((x <= y) & (kink(x) != 0), x, y * y);
      case 9:
        return where((x == y) | (kink(y) < 0), 0.5, x);
      default:
        return where(kink(x) > 0, log(1 + x), y);  // NaN in the branch not taken
    }
  }

  Var product(Var x) {
    const Shape left = x.shape();
    const std::size_t depth = left.cols();
    const bool flipped = below(3) == 0;
    const auto fits = [&](const Shape& right) {
      if (right.rank() < 2) return right == Shape{depth};
      for (const std::size_t slot : {0, 1}) {
        if (right.aligned(slot) != 1 && right.aligned(slot) != left.aligned(slot)) return false;
      }
      return right.aligned(flipped ? 3 : 2) == depth &&
             left.rows() * right.aligned(flipped ? 2 : 3) <= largest;
    };
    const Var right = pick(fits, {depth});
    const Var y =
        matmul(x / std::sqrt(static_cast<double>(depth + 1)), flipped ? transpose(right) : right);
    switch (below(4)) {  // the forms that plans fuse
      case 0:
        return y + partner(y.shape());
      case 1:
        return fma(data_.uniform(), y, partner(y.shape()));
      default:
        return y;
    }
  }

  Var reduction(Var x) {
    Axes axes;
    for (std::size_t i = 0; i < x.shape().rank(); ++i) {
      if (below(2)) axes.list[axes.count++] = static_cast<int>(i);
    }
    const bool keep = below(2);
    const Var total = sum(x, axes, keep);
    const double terms = count(x) / count(total);
    if (x.size() == 0) return below(2) ? total : prod(x, axes, keep);
    switch (below(9)) {
      case 0:
        return mean(x, axes, keep);
      case 1:
        return prod(1 + unit(x) / terms, axes, keep);
      case 2:
        return kink(x - max(x, axes, true)), max(x, axes, keep);
      case 3:
        return kink(x - min(x, axes, true)), min(x, axes, keep);
      case 4:
        return var(x, axes, keep, 0);
      case 5:
        return norm(positive(x), axes, keep) / std::sqrt(terms);
      case 6:
        return logsumexp(x, axes, keep);
      default:
        return terms < 8 ? total : total / terms;
    }
  }

  // Whole numbers below `limit`.
  Var indices(const Shape& shape, std::size_t limit) {
    std::vector<double> values(shape.size());
    for (double& value : values) value = static_cast<double>(data_.below(limit));
    return Tensor(shape, values);
  }

  Var layout(Var x) {
    const Shape shape = x.shape();
    const int axis = axis_of(x);
    const std::size_t length = shape[axis];
    const bool may_grow = shape.size() <= largest / 3, may_rise = shape.rank() < Shape::max_rank;
    const auto position = static_cast<std::int64_t>(below(length));
    switch (below(13)) {
      case 0:
        return slice(x, axis, position / 2, INT32_MAX, 1 + static_cast<std::int64_t>(below(3)));
      case 1:
        return slice(x, axis, 0, position + 1);
      case 2:
        return length > 0 ? select(x, axis, position) : x;
      case 3:
        return length == 1 ? squeeze(x, axis)
               : may_rise  ? unsqueeze(x, axis + static_cast<int>(below(2)))
                           : x;
      case 4: {
        const Shape flat[] = {{shape.size()},
                              {shape.rows(), shape.cols()},
                              {shape.cols(), shape.rows()},
                              {shape[0], shape.with(0, 1).size()}};
        return reshape(x, flat[below(std::size(flat))]);
      }
      case 5:
        return broadcast_to(x, *broadcast_shapes(shape, partner(shape).shape()));
      case 6: {
        const auto fits = [&](const Shape& other) {
          return other.rank() == shape.rank() && other.with(axis, length) == shape;
        };
        if (!may_grow) return x;
        return may_rise && below(2) ? stack({x, shaped(shape), x}, axis)
                                    : concat({pick(fits, shape), x}, axis);
      }
      case 7:
        return length > 0
                   ? gather(x, axis, indices(shape.with(axis, 1 + below(length + 1)), length))
                   : x;
      case 8: {
        std::vector<int> order;
        for (std::size_t i = 0; i < shape.rank(); ++i)
          order.insert(order.begin() + static_cast<std::ptrdiff_t>(below(i + 1)),
                       static_cast<int>(i));
        return permute(x, order);
      }
      case 9:
        return cumsum(x, axis) / static_cast<double>(length + 1);
      case 10:
        return length > 0 ? index_select(x, axis, indices({1 + below(length)}, length)) : x;
      default:
        return transpose(x);
    }
  }

  Var loss(Var x) {
    const Shape shape = x.shape();
    const Var target = shaped(shape),
              classes = indices(shape.with(shape.rank() - 1, 1), shape.cols());
    switch (below(10)) {
      case 0:
        return mse(x, target);
      case 1:
        return half_sse(x, target) / count(x);
      case 2:
        return kink(x - target), mae(x, target);
      case 3:
        return kink(square(x - target) - 1), huber(x, target);
      case 4:
        return binary_cross_entropy_with_logits(x, sigmoid(target));
      case 5:
        return cross_entropy(x, classes);
      case 6:
        return weighted_cross_entropy(x, classes, positive(shaped({shape.cols()})));
      case 7:
        return softmax(x, axis_of(x));
      case 8:
        return log_softmax(x, axis_of(x));
      default:
        return layer_norm(x, 0.5);
    }
  }

  // A stretch of single numbers, long enough for a plan to batch, between ops on tensors.
  Var scalar_code(Var x) {
    std::vector<Var> numbers{mean(x), flatten(x)[static_cast<std::int64_t>(below(x.size()))],
                             mean(sin(x))};
    const auto any = [&] { return numbers[below(numbers.size())]; };
    for (std::size_t steps = below(30); steps > 0; --steps) {
      const Var a = any(), b = any(), c = any();
      const std::size_t choice = below(5);
      numbers.push_back(choice == 0   ? unit(c + a * b)
                        : choice == 1 ? unit(c - a * b)
                        : choice == 2 ? -a * unit(b)
                        : choice == 3 ? smooth(a)
                                      : mean(tanh(x * a)));
    }
    return below(2) ? x * unit(numbers.back()) : stack(numbers);
  }

  Var loop(Var x) {
    const Var gain = partner(x.shape()), rate = captured({});
    if (below(2) || x.shape()[0] > 50) {
      const Var start = broadcast_to(x, *broadcast_shapes(x.shape(), gain.shape()));
      return iterate([&](Var y) { return y + 0.1 * sin(y * gain); }, start, 1 + below(5));
    }
    return scan([&](Var h, Var item) { return tanh(rate * h + item); }, x[0], x);
  }

  // Neighbours differ by more than x can change, so that the same one of them is always largest.
  static Var without_ties(Var image) {
    const Shape shape{image.shape()[2], image.shape()[3]};
    std::vector<double> levels(shape.size());
    for (std::size_t i = 0; i < levels.size(); ++i)
      levels[i] = static_cast<double>((i / shape[1] % 3 * 3 + i % shape[1] % 3) * 4 % 9);
    return 0.2 * (0.5 * unit(image) + Tensor(shape, levels));
  }

  Var on_matrices(Var x) {
    const Shape shape = x.shape();
    const std::size_t height = shape.aligned(2), width = shape.cols();
    const std::size_t size = 1 + below(std::min<std::size_t>({height, width, 3})),
                      stride = 1 + below(3);
    const Var image = reshape(x, {shape.aligned(0), shape.aligned(1), height, width});
    const std::size_t choice = below(8);
    if (choice == 0) return below(2) ? tril(x, 1) : triu(x);
    if (choice == 1) return cumprod(1 + unit(flip(x, -1)) / static_cast<double>(width), -1);
    if (choice == 2 && shape.rows() * height <= largest)
      return attention(unit(x), unit(x), x, {below(2) == 1});
    if (choice == 3) return avg_pool2d(image, size, stride);
    if (choice == 4) return max_pool2d(without_ties(image), size, stride);
    if (choice == 5 || width > 17 || shape.size() > largest / 20 || !options_.opaque) {
      const Var kernel = captured({2, shape.aligned(1), size, size});
      return conv2d(image, kernel / std::sqrt(count(kernel)), {stride, below(2)});
    }
    const Var a = matmul(transpose(unit(x)), unit(x)) / static_cast<double>(height) + eye(width);
    return choice == 6 ? matmul(x, inverse(a)) + transpose(solve(a, transpose(x)))
                       : cholesky(a) * mean(logdet(a));
  }

  Var derivative(Var y) {
    if (options_.stop_gradient && below(4) == 0) return stop_gradient(y);
    if (!options_.gradients || derivatives_ == 2) return smooth(y);
    ++derivatives_;
    const Var x = pool_[below(pool_.size())];
    const double scale = std::min(1.0, count(x) / count(y));
    switch (below(4)) {
      case 0:
        return jvp(y, x, shaped(x.shape()));
      case 1:
        return vjp(y, x, scale * shaped(y.shape()));
      default:
        return grad(scale * sum(sin(y)), x);
    }
  }

  Var stateful(Var x) {
    if (below(4) == 0) return dropout(x, 0.25, noise_);
    const Parameter& weight = weights_[below(weights_.size())];
    const Var other = shaped(weight.shape());
    weight.assign(below(2) ? other : fma(0.5, sin(other), weight));
    return below(2) ? Var(weight) : x;
  }

  Random choices_, data_;
  ProgramOptions options_;
  std::vector<Var> pool_;
  const std::vector<Parameter>& weights_;
  const Generator& noise_;
  Recorded recorded_;
  int derivatives_ = 0;
};

}  // namespace generator

}  // namespace tapegrad::testing
