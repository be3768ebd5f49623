// A tape lasts for one training step, and its Vars with it. Weights have to last longer, so they
// are Parameters. Using one in a formula copies its value to a leaf of the tape, once; assigning to
// it stores a new value. A step of gradient descent is therefore
//
//   Tape tape;
//   Var loss = square(w * x - target);
//   w.assign(w - rate * grad(loss, w));
#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// Copies are handles to the same value, which keeps its shape and precision for life.
class Parameter {
 public:
  Parameter() : Parameter(Tensor::zeros({0})) {}  // no elements; to be replaced by a real one
  explicit Parameter(const Tensor& value, std::string name = "")
      : state_(std::make_shared<ParameterState>(value, std::move(name))) {}

  Tensor value() const { return peek(detail::innermost).value(); }
  double item() const { return peek(detail::innermost).item(); }
  const Shape& shape() const { return state_->view.shape; }
  Dtype dtype() const { return state_->dtype; }
  const std::string& name() const { return state_->name; }
  // Its place in a network, such as "hidden.weight"; or else its name.
  const std::string& path() const { return state_->path.empty() ? name() : state_->path; }

  // Replaces the value now.
  void set(const Tensor& value) const;
  // Replaces the value as a step of the current tape, so that a compiled function does it too.
  void assign(Arg value) const;

  // Optimisers leave a frozen parameter alone.
  void freeze(bool frozen = true) const { state_->frozen = frozen; }
  bool is_frozen() const { return state_->frozen; }

  // The leaf that holds its value on the current tape.
  operator Var() const { return current_tape().at(read().node); }
  // The leaf that y was computed from, even if the value has changed since; of several, the latest.
  Var read_before(Var y) const;
  // Makes the current tape use x in its place, which lets tools try other values.
  void stand_in(Var x) const { current_tape().sources.add(state_, x.index()); }

  bool is(const Parameter& other) const { return state_ == other.state_; }
  const ParameterState* id() const { return state_.get(); }  // the same for all copies of a handle
  std::uint64_t version() const { return state_->version; }  // grows with each change

 private:
  friend class Module;   // which sets the path
  friend class Lookups;  // which changes a few rows
  Sources::Read& read() const;
  const ParameterState& peek(Recording* tape) const;
  void require_assignable(const Shape& given, const Recording* outside) const;

  std::shared_ptr<ParameterState> state_;
};

}  // namespace tapegrad
