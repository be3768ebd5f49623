#pragma once

#include <string>

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

struct ParameterState {
  std::shared_ptr<std::byte> memory;
  View view;
  Dtype dtype;
  std::string name;
  std::uint64_t version = 0;  // grows with each change of the value
  bool frozen = false;
};

// A value that outlives tapes: a weight, or an optimiser's state. Copies are handles to the same
// value. It is usable as a Var, and keeps its shape and precision for life.
class Parameter {
 public:
  explicit Parameter(const Tensor& value, std::string name = "");

  Tensor value() const {
    peek(detail::innermost);
    return to_tensor(state_->view, state_->dtype);
  }
  double item() const {
    if (shape().size() != 1) return value().item();
    peek(detail::innermost);
    return dtype() == f32 ? *state_->view.as<float>() : *state_->view.as<double>();
  }
  const Shape& shape() const { return state_->view.shape; }
  Dtype dtype() const { return state_->dtype; }
  const std::string& name() const { return state_->name; }

  // Replaces the value now.
  void set(const Tensor& value) const;
  // Replaces the value as a step of the current tape, so that a compiled function does it too.
  void assign(Arg value) const;

  // Optimisers leave a frozen parameter alone.
  void freeze(bool frozen = true) const { state_->frozen = frozen; }
  bool is_frozen() const { return state_->frozen; }

  operator Var() const;
  // The value that y saw, even if the parameter has changed since; of several, the latest.
  Var read_before(Var y) const;

  bool is(const Parameter& other) const { return state_ == other.state_; }
  const void* id() const { return state_.get(); }  // the same for all copies of a handle

 private:
  Sources::Read& read() const;
  // Tells the compiled functions from `tape` outwards that the stored value is read behind them.
  void peek(Recording* tape) const;
  void require_shape(const Shape& given) const;

  std::shared_ptr<ParameterState> state_;
};

}  // namespace tapegrad
