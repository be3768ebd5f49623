// A function and its derivatives at one point, ready to be compared with differences.
//
// Every order becomes a check of first derivatives. With random weights w, s1 = sum(w * f(x)) has
// the gradient g1; s2 = sum(w' * g1) has the gradient g2; and so on. Then g_k must match the
// differences of s_k.
#pragma once

#include <tapegrad/core/check/check.hpp>
#include <tapegrad/core/check/differences.hpp>
#include <tapegrad/core/recording/observer.hpp>
#include <tapegrad/core/tensor/random.hpp>

namespace tapegrad::detail {

class Probe {
 public:
  // A node that a gradient passed through, and the lowest order at which one did.
  struct Used {
    Var node;
    int order;
    Site site;
  };

  // Records f on a tape that stays open, and current, for as long as the probe lives.
  Probe(VarsFunction f, std::vector<Tensor> point, const CheckOptions& options);

  // Records and differentiates the next order.
  void raise_order();
  int order() const { return static_cast<int>(levels_.size()); }

  const Var& result() const { return result_; }
  const Tensor& gradient(std::size_t input) const { return levels_.back().gradients[input]; }
  double noise() const { return levels_.back().noise; }
  std::size_t held_constant() const { return held_by_user_; }
  const std::vector<Used>& used() const { return used_; }
  bool varies(Var node) const { return varies_[node.index()]; }
  bool is_repeatable() { return value_at(point_) == levels_.back().value; }

  Verdict judge_element(std::size_t input, std::size_t element);

  // Judges the sample of one input at the present order. Elements at kinks leave the sample.
  struct Findings {
    double error = 0;
    std::size_t kinks = 0, lost_in_rounding = 0;
    std::optional<CheckReport::Fault> fault{};
  };
  Findings judge_input(std::size_t input);

 private:
  struct Level {
    std::vector<Tensor> weights{}, gradients{};
    double value = 0, noise = 0;
  };
  double value_at(const std::vector<Tensor>& point);
  void draw_sample(std::size_t input);

  VarsFunction f_;
  std::vector<Tensor> point_;
  const CheckOptions& options_;
  Random random_;
  Tape tape_;
  std::vector<Var> inputs_, outputs_;  // the outputs are f's result, then the latest gradients
  Var result_;
  std::vector<Tensor> held_;  // the values of stop_gradient nodes
  std::size_t held_by_user_ = 0;
  std::vector<Level> levels_;
  std::vector<std::vector<std::uint32_t>> samples_;
  std::vector<bool> varies_, is_used_;  // by node
  std::vector<Site> sites_;
  std::vector<Used> used_;
};

// Small slopes are compared on the scale of the largest beside them.
double negligible_in(const Tensor& gradient);

}  // namespace tapegrad::detail
