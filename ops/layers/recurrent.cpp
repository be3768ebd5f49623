#include <tapegrad/ops/hyperbolic.hpp>
#include <tapegrad/ops/layers/recurrent.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/scan.hpp>
#include <tapegrad/ops/sigmoid.hpp>

namespace tapegrad {

Recurrent::Recurrent(std::size_t inputs, std::size_t units, std::size_t gates,
                     const LayerOptions& options) {
  Random random(FreshSeeds::unless(options.seed));
  const auto add = [&](const char* name, const char* letter, const Shape& shape) {
    return register_parameter(
        name, Parameter(detail::initial_weights(random, shape, units, options.dtype), letter),
        shape.rank() == 2 ? Role::transposed_weight : Role::weight);
  };
  input_weight_ = add("weight_ih_l0", "V", {inputs, gates * units});
  state_weight_ = add("weight_hh_l0", "U", {units, gates * units});
  input_bias_ = add("bias_ih_l0", "v", {gates * units});
  state_bias_ = add("bias_hh_l0", "u", {gates * units});
}

// This does not wait for the step before, so it is one large product outside the loop.
Var Recurrent::from_inputs(const Arg& x) const {
  const std::size_t inputs = input_weight_.shape()[0];
  if (x.shape().rank() != 3 || x.shape()[2] != inputs)
    fail_at(site_of(x), "a recurrent layer needs [batch, time, {}], not {}", inputs, x.shape());
  return (matmul(permute(x, {1, 0, 2}), input_weight_) + input_bias_).named("a");
}

Var Recurrent::from_state(Var h) const { return matmul(h, state_weight_) + state_bias_; }

Var Recurrent::zeros(const Arg& x) const {
  return broadcast_to(0, {x.shape()[0], state_weight_.shape()[0]});
}

Var Recurrent::gate(Var all, int number) const {
  const auto units = static_cast<std::int64_t>(state_weight_.shape()[0]);
  return slice(all, 1, number * units, (number + 1) * units);
}

Var Rnn::forward(Arg x) const {
  const Caller caller(x);
  const Var inputs = from_inputs(x);
  const auto step = [&](Var h, Var a) { return tanh(a + from_state(h)); };
  return permute(scan(step, zeros(x), inputs).named("h"), {1, 0, 2});
}

Var Gru::forward(Arg x) const {
  const Caller caller(x);
  const Var inputs = from_inputs(x);
  const auto step = [&](Var h, Var a) {
    const Var b = from_state(h);
    const Var reset = sigmoid(gate(a, 0) + gate(b, 0)), keep = sigmoid(gate(a, 1) + gate(b, 1));
    const Var fresh = tanh(gate(a, 2) + reset * gate(b, 2));
    return fresh + keep * (h - fresh);
  };
  return permute(scan(step, zeros(x), inputs).named("h"), {1, 0, 2});
}

Var Lstm::forward(Arg x) const {
  const Caller caller(x);
  const Var inputs = from_inputs(x);
  const auto step = [&](Var h, Var cell, Var a) {
    const Var z = a + from_state(h);
    cell = sigmoid(gate(z, 1)) * cell + sigmoid(gate(z, 0)) * tanh(gate(z, 2));
    return std::pair{sigmoid(gate(z, 3)) * tanh(cell), cell};
  };
  return permute(scan(step, {zeros(x), zeros(x)}, inputs)[0].named("h"), {1, 0, 2});
}

}  // namespace tapegrad
