// Layers that read [batch, time, inputs] from a state of zeros, and give the state after each step,
// [batch, time, units]. They are PyTorch's, with one layer and batch_first.
#pragma once

#include <tapegrad/ops/layers/module.hpp>
#include <tapegrad/ops/layers/options.hpp>

namespace tapegrad {

class Recurrent : public Module {
 protected:
  Recurrent(std::size_t inputs, std::size_t units, std::size_t gates, const LayerOptions& options);
  // What the inputs add to all gates, [time, batch, gates * units]; and what a state adds.
  Var from_inputs(const Arg& x) const;
  Var from_state(Var h) const;
  Var zeros(const Arg& x) const;
  Var gate(Var all, int number) const;

 private:
  Parameter input_weight_, state_weight_, input_bias_, state_bias_;
};

// h = tanh(x W + h U + b).
class Rnn : public Recurrent {
 public:
  Rnn(std::size_t inputs, std::size_t units, const LayerOptions& options = {})
      : Recurrent(inputs, units, 1, options) {}

 private:
  Var forward(Arg x) const override;
};

class Gru : public Recurrent {
 public:
  Gru(std::size_t inputs, std::size_t units, const LayerOptions& options = {})
      : Recurrent(inputs, units, 3, options) {}

 private:
  Var forward(Arg x) const override;
};

class Lstm : public Recurrent {
 public:
  Lstm(std::size_t inputs, std::size_t units, const LayerOptions& options = {})
      : Recurrent(inputs, units, 4, options) {}

 private:
  Var forward(Arg x) const override;
};

}  // namespace tapegrad
