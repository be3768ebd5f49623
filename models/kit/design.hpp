#pragma once

#include <tapegrad/models/kit/derived.hpp>
#include <tapegrad/models/kit/recipe.hpp>

namespace tapegrad {

struct Problem {
  Task task = Task::classify;
  std::size_t inputs = 0, outputs = 0;  // outputs: classes, or targets
  Shape shape{};                        // of one example, unless that is a flat row
  bool is_series = false;  // the rows are in order of time, and are never held out at random
  std::vector<Derived> derived{};  // of flat rows

  // What the network gets of an example.
  std::size_t width() const { return inputs + derived.size(); }
  Shape example() const { return shape.rank() > 0 ? shape : Shape{width()}; }
};

// How a loss wants its classes: as indices, as one-hot rows, or as one 0-or-1 output.
enum class Coding { index, one_hot, binary };

// A kind of network, and what it learns by.
struct Design {
  struct Blueprint {
    std::size_t inputs, outputs;  // without a target, as many outputs as inputs
    const Recipe& recipe;
    Shape shape{inputs};  // of one example
    // The inputs, the recipe's hidden layers, and the outputs.
    std::vector<std::size_t> sizes() const;
    // Of fully connected layers of those sizes.
    std::size_t weights() const;
  };
  std::function<std::unique_ptr<Module>(const Blueprint&)> network{};
  // By default, cross-entropy on class indices with softmax outputs; or mse, for regression.
  Loss loss{};
  Coding coding = Coding::index;
  std::function<Var(Arg)> output{};  // applied to the network's result when predicting
  // Of regression targets. By default standard; or none if there is an `output`, or the inputs have
  // none.
  std::optional<Scaling> target_scaling{};
  bool replay_unchecked = false;  // as in FitOptions, and for predicting too

  // What the three functions below see. The inputs are scaled, and the targets scaled or coded.
  struct Batch {
    const Module& network;
    const Recipe& recipe;
    Var x, target{};
    Var weights{};  // of the rows, with a mean of 1; Var{} if they all count the same

    template <std::derived_from<Module> Network>
    const Network& as() const {
      return dynamic_cast<const Network&>(network);
    }
  };
  using Term = std::function<Var(const Batch&)>;
  Term objective{};   // replaces `loss`
  Term penalty{};     // added to it in training, but left out of the reported and validated loss
  Term prediction{};  // replaces the network and `output` when predicting; it gets no target
  std::string prediction_name = "output";  // for a model without a target
};

// For Design::network: a Module whose constructor takes the blueprint.
template <std::derived_from<Module> Network>
std::unique_ptr<Module> build(const Design::Blueprint& blueprint) {
  return std::make_unique<Network>(blueprint);
}

}  // namespace tapegrad
