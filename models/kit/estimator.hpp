#pragma once

#include <tapegrad/models/kit/design.hpp>
#include <tapegrad/models/kit/scores.hpp>

namespace tapegrad {

// A network with all that surrounds it: scalers, an optimiser, and the history of its training.
// It takes unscaled [rows, inputs], or rows of the problem's shape, with NaN for missing values.
// Targets are [rows] of class indices, or [rows, targets] in their own units.
class Estimator {
 public:
  Estimator(Design design, Recipe recipe, Problem problem);

  // Trains up to the recipe's epochs in all. The first call fits the scalers. With patience, a
  // tenth of the rows is held out to tell when to stop, if there are enough of them.
  void fit(const Examples& examples, const Callback& on_epoch = {});
  static constexpr std::size_t fewest_rows_to_stop_early = 20;

  // Class probabilities or scores, or the targets' values. Many threads may call these at once.
  // The second form takes whole rows, and allocates nothing once a thread has seen their number.
  Tensor outputs(const Tensor& given) const;
  void outputs(std::span<const double> x, std::span<double> result) const;
  // In the form of the targets.
  Tensor predict(const Tensor& x) const { return decide(outputs(x)); }
  Tensor decide(const Tensor& outputs) const;
  // For two classes, a number for each row that grows with the chance of the second; else empty.
  std::vector<double> leanings(const Tensor& outputs) const;
  Scores score(const Examples& examples) const;

  // The pieces, for tools that look inside. `prepare` scales and codes examples for the loss.
  Examples prepare(const Examples& examples) const;
  void fit_scalers(const Examples& examples);
  FitOptions fit_options() const;  // all but early stopping
  Var forward(Arg scaled) const;
  Var loss(Arg scaled, Arg coded_target, Var weights = {}) const;
  Var penalty(Arg scaled, Arg coded_target, Var weights = {}) const;  // Var{} if there is none
  // Whether "hidden", "activation" or "dropout" changes what is computed.
  bool uses(const std::string& setting) const;
  Module& network() const { return *network_; }
  const Recipe& recipe() const { return recipe_; }
  const Problem& problem() const { return problem_; }
  const History& history() const { return history_; }
  const Scaler& input_scaler() const { return inputs_; }
  const Scaler& target_scaler() const { return targets_; }  // regression only
  std::size_t output_count() const { return output_count_; }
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
  bool regresses() const { return problem_.task == Task::regress; }
  void require_suitable(const Examples& examples) const;
  void require_room_for(const Examples& training) const;
  void forget_best_unless_it_scores_alike(const Examples& validation);
  Tensor flat(const Tensor& x) const;
  Shape shape_of(std::size_t rows) const;
  Design::Batch batch(Arg scaled, Var coded_target, Var weights) const;
  detail::Criterion criterion() const;
  std::optional<Tensor> row_weights(const Examples& examples) const;
  template <class Self, class Visit>
  static void for_each_list(Self& self, Visit visit);

  Design design_;
  Recipe recipe_;
  Problem problem_;
  bool probabilities_ = false, predicts_unchecked_ = false, takes_flat_rows_ = false;
  std::unique_ptr<Module> network_;
  std::size_t output_count_ = 0;
  std::unique_ptr<Optimizer> optimizer_;  // null if this program has none of that name
  StateDict optimizer_state_;             // then, what a file holds of it
  Scaler inputs_, targets_;
  History history_;
  PerThread<Workspace> workspaces_;
};

}  // namespace tapegrad
