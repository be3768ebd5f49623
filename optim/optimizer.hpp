#pragma once

#include <map>

#include <tapegrad/optim/lookups.hpp>

namespace tapegrad {

class Replay;

// An optimiser is one rule from a weight and its gradient to the new weight, written with ops. So
// it runs eagerly or compiles with the step, like any other code.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // Takes every gradient, and then moves every parameter that the loss reaches and is not frozen.
  void minimize(Arg loss);
  // The same from your own gradients, one for each parameter. Var{} leaves one alone.
  void step(const std::vector<Var>& gradients);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  // Moments and counts: what has to be saved to continue.
  const std::vector<Parameter>& state() const { return state_; }
  // The library's own rules use a gradient's value alone, and record the same at every step.
  bool is_built_in() const;

  double lr;              // may be changed between steps
  double clip_norm = 0;   // if set, gradients are scaled down to this joint length
  double clip_value = 0;  // if set, each element of a gradient is limited to this size

 protected:
  Optimizer(std::vector<Parameter> parameters, double rate);

  // Runs once a step, before the updates.
  virtual void begin_step() {}
  // Whether parameter i takes part in this step.
  bool is_moving(std::size_t i) const;
  // The new value of parameter i.
  virtual Var update(std::size_t i, Var weight, Var gradient) = 0;

  // State that starts at zero, one tensor for each parameter; and any other state.
  std::vector<Parameter> state_like_parameters();
  void add_state(const Parameter& parameter) { state_.push_back(parameter); }
  Dtype dtype() const { return parameters_[0].dtype(); }
  static void require_fraction(const char* name, double value);

 private:
  // Whether an element whose gradient is 0 stays as it is, and has no state to change.
  virtual bool rests_without_gradient() const { return false; }
  void find_gradients(const Arg& loss);
  void clip_gradients();
  void apply_gradients();
  void move_weights();
  void move_by_plan();
  void move_as_before(Prompter& prompter);

  std::vector<Parameter> parameters_, state_;
  std::vector<std::size_t> moving_;  // the parameters of this step, with their values and gradients
  std::vector<Var> weights_, gradients_;
  std::map<std::size_t, Lookups> tables_;  // the parameters of which only some rows move
  std::uint64_t serial_;                   // shared only with copies, which have the same options
  std::vector<std::uint64_t> cause_;
  std::vector<const ParameterState*> used_;
  std::shared_ptr<Replay> replay_;  // of large eager updates
};

}  // namespace tapegrad
