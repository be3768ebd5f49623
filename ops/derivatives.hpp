// Every other kind of derivative, made from reverse sweeps. The results are Vars.
#pragma once

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad {

// v^T J and J v, where J is the Jacobian of y with respect to x.
Var vjp(Arg y, Wrt x, Arg v);
Var jvp(Arg y, Wrt x, Arg v);

// J, with the axes of y and then those of x. It takes one sweep for each element of the smaller.
Var jacobian(Arg y, Wrt x);

// The second derivatives of a single number y, and their product with v without forming them.
inline Var hessian(Arg y, Wrt x) { return jacobian(grad(y, x), x.seen_by(y)); }
inline Var hvp(Arg y, Wrt x, Arg v) { return vjp(grad(y, x), x.seen_by(y), v); }

// Several variables: {a, b}, or a vector of Vars or of Parameters.
class WrtList {
 public:
  WrtList(std::initializer_list<Wrt> list) : list_(list) {}
  template <class VarOrParameter>
  WrtList(const std::vector<VarOrParameter>& list) : list_(list.begin(), list.end()) {}
  std::vector<Var> seen_by(Var y) const;

 private:
  std::vector<Wrt> list_;
};

// The same with a result, or a direction v, for each variable. hessian(y, x)[i][j] has the axes of
// x[i] and then those of x[j].
std::vector<Var> vjp(Arg y, const WrtList& x, Arg v);
Var jvp(Arg y, const WrtList& x, const std::vector<Var>& v);
std::vector<Var> jacobian(Arg y, const WrtList& x);
std::vector<std::vector<Var>> hessian(Arg y, const WrtList& x);
std::vector<Var> hvp(Arg y, const WrtList& x, const std::vector<Var>& v);

namespace detail {
// The Jacobians as matrices, one sweep to a row. `isolates` keeps a NaN in one row out of the rest.
std::vector<Var> rows_of_jacobians(Var y, const std::vector<Var>& x, bool isolates);
}  // namespace detail

// Of a function instead of a value: grad(f) is the function x -> f'(x).
template <std::invocable<Var> F>
auto value_and_grad(F f) {
  return [f](Var x) {
    const Var input = identity(x), y = f(input);
    return std::pair{y, grad(y, input)};
  };
}

template <std::invocable<Var> F>
auto grad(F f) {
  return [both = value_and_grad(f)](Var x) { return both(x).second; };
}

}  // namespace tapegrad
