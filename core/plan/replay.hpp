#pragma once

#include <tapegrad/core/plan/plan.hpp>

namespace tapegrad {

// One argument of a compiled function: a tensor, or some positions along its first axis.
struct Argument {
  const Tensor* tensor;
  const std::uint32_t* rows = nullptr;
  std::size_t count = 0;

  Shape shape() const { return rows ? tensor->shape().with(0, count) : tensor->shape(); }
};

// Records a function of the arguments, and appends its results.
using Body = FunctionRef<void(std::span<const Var> arguments, std::vector<Var>& results)>;

// The plans of one function, the most recently used first.
class PlanCache {
 public:
  // Records the body without computing anything, and returns a plan for exactly that recording,
  // ready to run on the arguments.
  Plan& record(Dtype dtype, std::span<const Argument> arguments, Body body);

  // The same for a loop that is going to replay the plan many times. It refuses a body that does
  // not record the same thing twice in a row.
  Plan& record_for_loop(Dtype dtype, std::span<const Argument> arguments, Body body);

  // The latest plan, bound to the arguments, if they have the shapes and precisions that it had.
  Plan* latest(std::span<const Argument> arguments) {
    if (plans_.empty() || arguments.size() != layouts_.size()) return nullptr;
    Plan& plan = *plans_.front();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      const Shape& shape = layouts_[i].shape;
      if ((argument.rows ? argument.shape() != shape : argument.tensor->shape() != shape) ||
          argument.tensor->dtype() != layouts_[i].dtype)
        return nullptr;
      plan.argument(i) = {argument.tensor->data(), argument.rows};
    }
    plan.announce_updates();
    return &plan;
  }

  // Runs the body on an ordinary tape instead.
  static std::vector<Tensor> run_eagerly(Dtype dtype, std::span<const Argument> arguments,
                                         Body body);

 private:
  struct Layout {
    Shape shape;
    Dtype dtype;
  };
  std::vector<std::unique_ptr<Plan>> plans_;
  std::vector<Layout> layouts_;
  std::vector<Var> arguments_, results_;
  bool constants_changed_ = false;
};

}  // namespace tapegrad
