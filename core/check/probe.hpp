// A function and its derivatives at one point, ready to be compared with differences.
//
// Every order becomes a check of first derivatives. With random weights w, s1 = sum(w * f(x)) has
// the gradient g1; s2 = sum(w' * g1) has the gradient g2; and so on. Then g_k must match the
// differences of s_k.
#pragma once

#include <tapegrad/core/check/check.hpp>
#include <tapegrad/core/check/differences.hpp>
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

  // Records f and its gradient on a tape that stays open for as long as the probe lives.
  Probe(VarsFunction f, std::vector<Tensor> point, const CheckOptions& options);

  // Records and differentiates the next order.
  void raise_order();
  int order() const { return static_cast<int>(levels_.size()); }

  const std::vector<Tensor>& point() const { return point_; }
  const Var& result() const { return result_; }
  const Tensor& gradient(std::size_t input) const { return levels_.back().gradients[input]; }
  double noise() const { return levels_.back().noise; }
  std::size_t held_constant() const { return held_by_user_; }
  const std::vector<Used>& used() const { return used_; }
  bool varies(Var node) const { return varies_[node.index()]; }
  bool is_repeatable() { return value_at(point_) == levels_.back().value; }

  // Moves some elements of one input together, in a random direction.
  struct Judgement : Verdict {
    double error;  // relative to one typical element
  };
  Judgement judge(std::size_t input, std::span<const std::uint32_t> elements);

  // The same function, with those of these inputs that can be moved a small step aside.
  std::unique_ptr<Probe> beside(const std::vector<std::size_t>& inputs);

 private:
  struct Level {
    std::vector<Tensor> weights{}, gradients{};
    std::vector<double> negligible{};
    double value = 0, noise = 0;
  };
  double value_at(const std::vector<Tensor>& point);  // NaN outside f's domain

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
  std::vector<bool> varies_, is_used_;  // by node
  std::vector<Site> sites_;
  std::vector<Used> used_;
};

// x * weight, where a weight of 0 also removes an infinite x.
Var weigh(Var x, Var weight);
// From 0.5 to 1.5, with either sign.
double draw_weight(Random& random);
// The largest size among the finite elements.
double largest_in(const Tensor& values);

}  // namespace tapegrad::detail
