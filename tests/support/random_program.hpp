// Seeded random programs over every op, for comparing the ways of running them.
#pragma once

#include <tapegrad/optim/adam.hpp>
#include <tapegrad/optim/rmsprop.hpp>
#include <tapegrad/optim/sgd.hpp>

#include "random_ops.hpp"

namespace tapegrad::testing {

// A function of two inputs, some weights, and captured numbers, flags and tensors. Programs with
// the same seed and options are the same, and share nothing.
class RandomProgram {
 public:
  explicit RandomProgram(std::uint64_t seed, const ProgramOptions& options = {})
      : seed_(seed), options_(options), noise_(seed, options.dtype) {
    Random random(seed);
    const auto one_of = [&](std::initializer_list<std::size_t> sizes) {
      return random.below(40) == 0 ? 0 : sizes.begin()[random.below(sizes.size())];
    };
    const std::size_t a = one_of({1, 2, 3, 8, 17, 33}), b = one_of({1, 2, 4, 7, 16, 32, 40});
    const std::size_t c = one_of({1, 2, 3}), d = one_of({1, 2, 5});
    for (auto& both : shapes_) {
      const std::size_t n = one_of({1, 2, 5, 31, 32, 33, 48, 100, 257, 600});
      const Shape shapes[] = {{n, a},       {n, a},       {n, b},    {n, 1},       {n}, {n, c, a},
                              {n, c, d, 1}, {n, 1, d, c}, {c, n, d}, {d, c, a, b}, {a}, {}};
      Random same(seed, 1);
      for (Shape& shape : both) shape = shapes[same.below(std::size(shapes))];
    }
    // Now and then, float64 weights on a float32 tape.
    const Dtype dtype = random.below(8) == 0 ? f64 : options.dtype;
    for (const Shape& shape :
         {Shape{a, b}, Shape{b}, Shape{b, a}, Shape{}, Shape{1, a}, Shape{c, d}, shapes_[0][0]}) {
      if (weights_.empty() || random.below(3) > 0)
        weights_.emplace_back(random.uniform(shape, -1, 1, dtype));
    }
    if (options.state) choose_optimizer(random);
  }

  // What the program captures is drawn from this number. The inputs' shapes change from 2 on.
  std::uint64_t variant = 0;

  std::array<Tensor, 2> draw_inputs(Random& random) const {
    const auto& [first, second] = shapes_[variant >= 2];
    return {random.uniform(first, -2, 2, options_.dtype),
            random.uniform(second, -2, 2, options_.dtype)};
  }

  Recorded operator()(Var first, Var second) const {
    std::vector<Var> leaves(weights_.begin(), weights_.end());
    leaves.insert(leaves.end(), {second, first});
    Recorded recorded = generator::Builder(Random(seed_, 2), Random(seed_, 3 + variant), options_,
                                           leaves, weights_, noise_)
                            .build();
    if (optimizer_) {
      optimizer_->lr = 0.1 / static_cast<double>(1 + variant);
      optimizer_->minimize(recorded.loss);
    }
    return recorded;
  }

  const std::vector<Parameter>& weights() const { return weights_; }
  // The weights first, then everything else that a call may change.
  std::vector<Parameter> state() const {
    std::vector<Parameter> all = weights_;
    std::ranges::copy(noise_.state(), std::back_inserter(all));
    if (optimizer_) std::ranges::copy(optimizer_->state(), std::back_inserter(all));
    return all;
  }

 private:
  // A large eps keeps gradients that are only rounding errors from being scaled up to 1.
  void choose_optimizer(Random& random) {
    switch (random.below(6)) {
      case 0:
        return;
      case 1:
        optimizer_ = std::make_unique<AdamW>(weights_, AdamOptions{.eps = 0.1});
        break;
      case 2:
        optimizer_ = std::make_unique<Rmsprop>(weights_, RmspropOptions{.eps = 0.1});
        break;
      case 3:
        optimizer_ = std::make_unique<Sgd>(weights_, SgdOptions{.momentum = 0.5, .nesterov = true});
        break;
      default:
        optimizer_ = std::make_unique<Sgd>(weights_);
    }
    if (random.below(4) == 0) optimizer_->clip_norm = 1;
    if (random.below(4) == 0) weights_.back().freeze();
  }

  std::uint64_t seed_;
  ProgramOptions options_;
  std::array<std::array<Shape, 2>, 2> shapes_;  // of both inputs, before and after they change
  std::vector<Parameter> weights_;
  Generator noise_;
  std::unique_ptr<Optimizer> optimizer_;
};

}  // namespace tapegrad::testing
