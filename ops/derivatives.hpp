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
