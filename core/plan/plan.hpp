#pragma once

#include <tapegrad/core/kernels/copy.hpp>
#include <tapegrad/core/parameter.hpp>
#include <tapegrad/core/plan/program.hpp>
#include <tapegrad/core/plan/scalars.hpp>

namespace tapegrad {

// A recording made ready to run again and again, with no allocation. Its numbers and tensors are
// data: the same plan serves every recording with the same ops, shapes and parameters.
class Plan {
 public:
  Plan(const Recording& tape, std::span<const Var> results, bool is_loop_step = false);
  Plan(const Plan&) = delete;
  ~Plan();

  // These take over the constants of a matching recording, and say whether any has changed.
  bool take_numbers(const Recording& tape);
  bool take_tensors(const Recording& tape);

  // Where argument i of the function is read from. The caller keeps the memory alive.
  Feed& argument(std::size_t i) { return feeds_[i]; }
  void run() {
    can_share_ ? pacer_.run([&] { program_.run(); }) : program_.run();
    for (ParameterState* parameter : updated_) ++parameter->version;
  }

  Dtype dtype() const { return dtype_; }
  std::size_t result_count() const { return results_.size(); }
  const View& result_view(std::size_t i) const { return results_[i].view; }
  double number(std::size_t i) const {
    return dtype_ == f32 ? *results_[i].view.as<float>() : *results_[i].view.as<double>();
  }
  // A copy that later runs leave alone.
  Tensor result(std::size_t i) {
    return results_[i].view.shape.rank() > 0 ? copy_result(i) : Tensor(number(i), result_dtype_);
  }

 private:
  class Builder;
  struct Number {
    std::uint32_t node;
    std::byte* address;
    double value;
  };
  struct Result {
    View view;
    std::array<Tensor, 2> handed_out{};  // reused once the caller has let go
  };

  Tensor copy_result(std::size_t i);
  void set_number(std::byte* address, double value) const;

  Dtype dtype_ = f64, result_dtype_;
  bool can_share_ = false;  // among threads
  plan::Pacer pacer_;
  plan::Program program_, constants_;
  std::vector<Feed> feeds_;
  std::vector<Result> results_;
  std::vector<Number> numbers_;
  std::vector<Tensor> tensors_;
  std::vector<ParameterState*> updated_;
  bool has_constants_ = false;

  std::vector<std::shared_ptr<const void>> held_;
  std::vector<std::shared_ptr<std::byte>> memory_;
  std::deque<plan::Loop> loops_;
  std::deque<plan::Scalars> scalars_;
  std::vector<std::pair<const plan::Scalars*, std::byte*>> arrays_;
};

}  // namespace tapegrad
