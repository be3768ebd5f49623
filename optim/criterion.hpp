// What a training loop minimises.
#pragma once

#include <functional>

#include <tapegrad/ops/layers/module.hpp>

namespace tapegrad {

using Loss = std::function<Var(Arg prediction, Arg target)>;

// The loss with each row's part multiplied by its weight; or as it is, if `weights` is Var{}. It
// has to be one of the library's own, whose parts are known.
Var weighted(const Loss& loss, Arg prediction, Arg target, Var weights);

namespace detail {

struct Criterion {
  using Term = std::function<Var(Var x, Var target, Var weights)>;
  Term loss{};
  Term penalty{};            // added in training, but neither reported nor validated
  bool is_built_in = false;  // it runs none of the user's code

  static Criterion of(const Module& network, const Loss& loss);
};

}  // namespace detail
}  // namespace tapegrad
