#pragma once

#include <tapegrad/models/kit/recipe.hpp>
#include <tapegrad/models/kit/scores.hpp>

namespace tapegrad {

struct Problem {
  Task task = Task::classify;
  std::size_t inputs = 0, outputs = 0;  // outputs: classes, or targets
};

// How a loss wants its classes: as indices, as one-hot rows, or as one 0-or-1 output.
enum class Coding { index, one_hot, binary };

// A kind of network, and what it learns by.
struct Design {
  struct Blueprint {
    std::size_t inputs, outputs;
    const Recipe& recipe;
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
};

// For Design::network: a Module whose constructor takes the blueprint.
template <std::derived_from<Module> Network>
std::unique_ptr<Module> build(const Design::Blueprint& blueprint) {
  return std::make_unique<Network>(blueprint);
}

// A network with all that surrounds it: scalers, an optimiser, and the history of its training.
// It takes unscaled [rows, inputs] with NaN for missing values. Targets are [rows] of class
// indices, or [rows, targets] in their own units.
class Estimator {
 public:
  Estimator(Design design, Recipe recipe, Problem problem);

  // Trains up to the recipe's epochs in all. The first call fits the scalers. With patience, a
  // tenth of the rows is held out to tell when to stop, if there are enough of them.
  void fit(const Examples& examples, const Callback& on_epoch = {});
  static constexpr std::size_t fewest_rows_to_stop_early = 20;

  // Class probabilities or scores, or the targets' values. Many threads may call these at once.
  // The second form takes whole rows, and allocates nothing once a thread has seen their number.
  Tensor outputs(const Tensor& x) const;
  void outputs(std::span<const double> x, std::span<double> result) const;
  // In the form of the targets.
  Tensor predict(const Tensor& x) const { return decide(outputs(x)); }
  Tensor decide(const Tensor& outputs) const;
  Scores score(const Examples& examples) const {
    return tapegrad::score(problem_.task, predict(examples.x), examples.y);
  }

  // The pieces, for tools that look inside. `prepare` scales and codes examples for the loss.
  Examples prepare(const Examples& examples) const;
  void fit_scalers(const Examples& examples);
  FitOptions fit_options() const;  // all but early stopping
  Var forward(Arg scaled) const;
  Var loss(Arg scaled, Arg coded_target) const;
  Module& network() const { return *network_; }
  const Recipe& recipe() const { return recipe_; }
  const Problem& problem() const { return problem_; }
  const History& history() const { return history_; }
  const Scaler& input_scaler() const { return inputs_; }
  const Scaler& target_scaler() const { return targets_; }  // regression only
  std::size_t output_count() const {
    return design_.coding == Coding::binary && classifies() ? 1 : problem_.outputs;
  }
  bool gives_probabilities() const { return probabilities_; }

  // The network's tensors, and beside them, under "tapegrad.", all that is needed to go on.
  StateDict state_dict() const;
  void load_state_dict(const StateDict& tensors);

 private:
  struct Workspace {
    Replay replay;
    Tensor scaled;
  };
  bool classifies() const { return problem_.task == Task::classify; }
  void require_suitable(const Examples& examples) const;
  template <class Self, class Visit>
  static void for_each_list(Self& self, Visit visit);

  Design design_;
  Recipe recipe_;
  Problem problem_;
  bool probabilities_ = false, predicts_unchecked_ = false;
  std::unique_ptr<Module> network_;
  std::unique_ptr<Optimizer> optimizer_;
  Scaler inputs_, targets_;
  History history_;
  PerThread<Workspace> workspaces_;
};

}  // namespace tapegrad
