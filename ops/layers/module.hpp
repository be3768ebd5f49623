#pragma once

#include <functional>
#include <unordered_set>

#include <tapegrad/core/files/safetensors.hpp>
#include <tapegrad/core/plan/replay.hpp>
#include <tapegrad/core/support/per_thread.hpp>

namespace tapegrad {

// A network, or a part of one: parameters, and a function of them. A subclass registers what it
// owns and overrides forward(). Copies share their parameters.
class Module {
 public:
  virtual ~Module() = default;

  Var operator()(Arg x) const { return forward(x); }
  // In evaluation mode, from a plan. Many threads may call it at once.
  Tensor predict(const Tensor& x) const;

  std::vector<Parameter> parameters() const { return parameters_; }
  void freeze(bool frozen = true) const;

  // Dropout acts in training mode, which is where a module starts.
  void train(bool training = true);
  void eval() { train(false); }
  bool is_training() const { return training_ && !Evaluating::active; }

  // While it lives, every module is in evaluation mode on this thread.
  struct Evaluating {
    static inline constinit thread_local bool active = false;
    bool before = std::exchange(active, true);
    ~Evaluating() { active = before; }
  };

  // Names and layouts are PyTorch's. Loading changes nothing unless every tensor fits; otherwise
  // the error lists the missing, extra and misshapen ones. Weights alone, with no state, will do.
  enum class Saved {
    weights,
    everything
  };  // the first has any state; the second random streams too
  StateDict state_dict(Saved what = Saved::weights) const;
  void load_state_dict(const StateDict& tensors, Saved what = Saved::weights) const;

  enum class Role {
    weight,             // trained and saved
    transposed_weight,  // the same, but saved transposed
    state,              // saved, but changed by forward and not by an optimiser: a running mean
    random_stream,      // state that only Saved::everything includes, as PyTorch has none such
  };
  std::vector<Parameter> with_role(Role role) const;

  // True if forward runs none of the user's code, and so records the same thing at every call.
  virtual bool is_built_in() const { return false; }

 protected:
  virtual Var forward(Arg x) const = 0;

  Parameter register_parameter(const std::string& name, const Tensor& value,
                               Role role = Role::weight) {
    return register_parameter(name, Parameter(value, name), role);
  }
  Parameter register_parameter(const std::string& name, const Parameter& parameter,
                               Role role = Role::weight);
  template <std::derived_from<Module> M>
  std::shared_ptr<M> register_module(const std::string& name, M module) {
    auto child = std::make_shared<M>(std::move(module));
    adopt(name, child);
    return child;
  }

 private:
  struct Entry {
    std::string name;
    Parameter parameter;
    Role role;
  };
  void adopt(const std::string& name, const std::shared_ptr<Module>& child);

  std::vector<Entry> entries_;
  std::vector<Parameter> parameters_;  // the weights, each once
  std::unordered_set<std::string> names_;
  std::unordered_set<const void*> distinct_;
  std::vector<std::shared_ptr<Module>> children_;
  bool training_ = true;
  PerThread<Replay> replays_;
};

}  // namespace tapegrad
