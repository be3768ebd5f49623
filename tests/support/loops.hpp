// Programs with loops, each of which can also be run as a plain loop.
#pragma once

#include <functional>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

struct LoopCase {
  using Vars = std::vector<Var>;
  // scan and iterate, or their plain equivalents.
  struct Loops {
    bool as_node;
    Var scan(const std::function<Var(Var, Var)>& step, Var h, Var xs) const {
      if (as_node) return tapegrad::scan(step, h, xs);
      Vars all;
      for (const Var x : unbind(xs)) all.push_back(h = step(h, x));
      return stack(all);
    }
    Vars iterate(const std::function<Vars(const Vars&)>& step, Vars state, int steps) const {
      if (as_node) return tapegrad::iterate(step, state, steps);
      while (steps-- > 0) state = step(state);
      return state;
    }
  };

  const char* name;
  Shape first, second;
  Var (*program)(Loops, Var, Var);

  std::vector<Tensor> draw() const {
    Random random(first.size());
    std::vector point{Tensor::empty(first), Tensor::empty(second)};
    for (Tensor& each : point) {
      for (double& x : each.mutable_values<double>()) x = random.uniform(-0.6, 0.6);
    }
    return point;
  }
  Var loss(const Vars& x, bool as_node) const { return mean(sin(program({as_node}, x[0], x[1]))); }
  // The loss, and gradients of the first three orders.
  Vars derivatives(const Vars& x, bool as_node) const {
    Vars all{loss(x, as_node)};
    Var y = all[0];
    for (int order = 0; order < 3; ++order) {
      const Vars slopes = grad(y, x);
      all.append_range(slopes);
      y = mean(sin(slopes[0])) + mean(slopes[1] * x[1]);
    }
    return all;
  }
};

inline std::vector<LoopCase> loop_cases() {
  using Loops = LoopCase::Loops;
  using Vars = LoopCase::Vars;
  return {
      {"recurrent",
       {3, 3},
       {6, 2, 3},
       [](Loops loops, Var w, Var xs) {
         return loops.scan([&](Var h, Var x) { return tanh(matmul(h, w) + x); },
                           Tensor::ones({2, 3}), xs);
       }},
      {"scalars",
       {},
       {7},
       [](Loops loops, Var a, Var xs) {
         return loops.scan([&](Var h, Var x) { return where(x > 0, h * exp(a), h - x * x); }, a,
                           xs);
       }},
      {"forces from an energy",
       {2},
       {},
       [](Loops loops, Var q, Var k) {
         const auto leap = [&](const Vars& s) {
           const Var p = s[1] - 0.1 * grad(sum(exp(k) * cos(s[0])), s[0]);
           return Vars{s[0] + 0.1 * p, p, s[2] + 0.1};
         };
         const Vars last = loops.iterate(leap, {q, q * k, 0.0}, 5);
         return last[0] * last[2];
       }},
      {"nested",
       {2, 1},
       {4, 2, 1},
       [](Loops loops, Var a, Var xs) {
         const auto step = [&](Var h, Var x) {
           return loops.iterate([&](const Vars& s) { return Vars{cos(s[0] * a + x)}; }, {h}, 3)[0];
         };
         return loops.scan(step, a, xs);
       }},
      {"states that swap, repeat or stay",
       {2, 1, 2, 3},
       {3},
       [](Loops loops, Var a, Var b) {
         const auto step = [&](const Vars& s) {
           const Var next = softmax(s[1] * b + s[2], -1) * s[4];
           return Vars{next, s[0], next, s[3], b};
         };
         const Vars last = loops.iterate(step, {a, a * b, a, b, b * b}, 4);
         return last[1] + last[3] * last[4];
       }},
      {"many rows",
       {5, 5},
       {40, 5},
       [](Loops loops, Var w, Var y) {
         return loops.iterate([&](const Vars& s) { return Vars{s[0] + tanh(matmul(s[0], w))}; },
                              {y}, 3)[0];
       }},
  };
}

}  // namespace tapegrad::testing
