// The one way to run a function from a plan, which compile, predict, fit and the solvers all use.
#pragma once

#include <tapegrad/core/plan/plan.hpp>
#include <tapegrad/core/plan/rehearsal.hpp>
#include <tapegrad/core/support/function_ref.hpp>

namespace tapegrad {

// One argument of a compiled function: a tensor, or some positions along its first axis.
struct Argument {
  const Tensor* tensor;
  const std::uint32_t* rows = nullptr;
  std::size_t count = 0;

  Shape shape() const { return rows ? tensor->shape().with(0, count) : tensor->shape(); }
};
using Arguments = std::span<const Argument>;

// Records a function of the arguments, and appends its results.
using Body = FunctionRef<void(std::span<const Var> arguments, std::vector<Var>& results)>;

// The plans of one function, the most recently used first, and the results of its latest run.
class Replay {
 public:
  // Records the body without computing anything, and runs the plan for exactly that recording.
  // `unchecked` takes the latest plan on trust instead, if the arguments fit it. While an observer
  // needs values, the body runs eagerly.
  void run(Dtype dtype, Arguments arguments, Body body, bool unchecked = false) {
    if (!unchecked || !run_latest(arguments)) run_checked(dtype, arguments, body);
  }
  bool run_latest(Arguments arguments) {
    if ((Observer::any() && Observer::any_needs_values()) || !bind(arguments)) return false;
    plan_->run();
    return true;
  }
  // Runs that plan again, on other rows of its arguments. False if there was none.
  bool run_again(const std::uint32_t* rows) {
    if (!plan_) return false;
    for (std::size_t i = 0; i < layouts_.size(); ++i) plan_->argument(i).rows = rows;
    plan_->run();
    return true;
  }

  void run_eagerly(Dtype dtype, Arguments arguments, Body body);

  // Makes the plan ready without running it. True if it or its constants are not those of last
  // time.
  bool record(Dtype dtype, Arguments arguments, Body body);
  // The same before many unchecked runs. It refuses a body that is seen to need checking.
  void record_for_loop(Dtype dtype, Arguments arguments, Body body);

  std::size_t result_count() const { return plan_ ? plan_->result_count() : eager_.size(); }
  Tensor result(std::size_t i) { return plan_ ? plan_->result(i) : eager_result(i); }
  double number(std::size_t i) const { return plan_ ? plan_->number(i) : eager_result(i).item(); }
  // A result where it lies, until the next run.
  std::pair<View, Dtype> peek(std::size_t i) const {
    if (plan_) return {plan_->result_view(i), plan_->dtype()};
    return {view_of(eager_[i]), eager_[i].dtype()};
  }

 private:
  void run_checked(Dtype dtype, Arguments arguments, Body body);
  [[gnu::cold]] Tensor eager_result(std::size_t i) const;
  // Points the latest plan at the arguments, if they have the shapes and precisions that it had.
  bool bind(Arguments arguments) {
    if (!plan_ || arguments.size() != layouts_.size()) return false;
    Plan& plan = *plan_;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      const Shape& shape = layouts_[i].shape;
      if ((argument.rows ? argument.shape() != shape : argument.tensor->shape() != shape) ||
          argument.tensor->dtype() != layouts_[i].dtype)
        return false;
      plan.argument(i) = {argument.tensor->data(), argument.rows};
    }
    return true;
  }

  struct Layout {
    Shape shape;
    Dtype dtype;
  };
  struct Known {
    std::unique_ptr<Plan> plan;
    plan::Signature signature;
  };
  std::vector<Known> plans_;
  std::unique_ptr<plan::Rehearsal> rehearsal_;
  bool is_rehearsed_ = false;  // the latest recording ended well, and the first plan is its
  std::vector<Layout> layouts_;
  std::vector<Var> arguments_, results_;
  std::vector<Tensor> eager_;
  Plan* plan_ = nullptr;  // the first, unless the latest run was eager
};

}  // namespace tapegrad
