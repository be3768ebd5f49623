// The training loop. It runs the step from a plan, as tg::compile does.
#pragma once

#include <tapegrad/optim/criterion.hpp>
#include <tapegrad/optim/examples.hpp>
#include <tapegrad/optim/optimizer.hpp>
#include <tapegrad/optim/regularisers.hpp>
#include <tapegrad/optim/schedules.hpp>

namespace tapegrad {

enum class Order { shuffled, fixed, drawn };  // the last draws rows with replacement

// What a run has done so far. Passing it to fit again continues the run.
struct History {
  std::vector<double> losses{}, validation_losses{};  // for each epoch, means over its batches
  double initial_loss = 0;
  std::size_t steps = 0;
  double seconds = 0;
  // With validation rows: the epoch, from 1, of their lowest loss, its weights and state, and the
  // last ones.
  std::size_t best_epoch = 0;
  std::vector<Tensor> best_weights{}, last_weights{};

  std::size_t epochs() const { return losses.size(); }
  // The training loss in the epoch whose weights fit returned.
  double loss() const {
    return losses.empty() ? initial_loss : losses[(best_epoch ? best_epoch : epochs()) - 1];
  }
};

// Returns false to end the run.
using Callback = std::function<bool(const History&)>;

struct FitOptions {
  std::size_t epochs = 100;  // in all, those in the history included
  std::size_t batch = 32;    // the last of an epoch may be shorter
  Order order = Order::shuffled;
  std::uint64_t seed = 0;
  Schedule schedule{};

  // The objective is lambda * loss + (1 - lambda) * sum(w^2) + the penalties.
  double lambda = 1;
  std::vector<Penalty> penalties{};

  // With both, the run ends after `patience` epochs without a lower validation loss, and however
  // it ends, the network gets the weights of the lowest.
  std::optional<Examples> validation{};
  std::size_t patience = 0;

  Callback on_epoch{};
  Callback on_step{};  // makes the loop record every step

  // A step with any code of yours in it is recorded for each batch, to see that its plan still
  // fits. This promises that it is the same throughout an epoch, as the library's own parts are.
  bool replay_unchecked = false;
};

// The objective that the options make of a loss.
Var penalised(Var loss, const std::vector<Parameter>& weights, const FitOptions& options);

// The loss has become NaN or infinite, or stays a thousand times what it was at the start.
class Diverged : public RunError {
 public:
  using RunError::RunError;
};

// Precision follows examples.x, unless the weights are float64.
History fit(Module& network, Optimizer& optimizer, const Loss& loss, const Examples& examples,
            const FitOptions& options = {}, History history = {});

namespace detail {
// The same, but the history is kept up to date even if the run throws.
void continue_fit(Module& network, Optimizer& optimizer, const Criterion& criterion,
                  const Examples& examples, const FitOptions& options, History& history);
// The mean over batches, in evaluation mode.
double mean_loss(const Criterion& criterion, const Examples& examples, std::size_t batch);
// What best_weights and last_weights hold, in order.
std::vector<Parameter> weights_and_state(const Module& network, const Optimizer& optimizer);
}  // namespace detail

}  // namespace tapegrad
