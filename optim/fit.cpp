#include <chrono>

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/optim/batch_loop.hpp>
#include <tapegrad/optim/fit.hpp>

namespace tapegrad {
namespace {

using detail::Criterion;

// Restores a variable when the scope ends.
template <class T>
struct Restore {
  T& variable;
  T saved = variable;
  ~Restore() { variable = saved; }
};

std::vector<Tensor> values_of(const std::vector<Parameter>& parameters) {
  std::vector<Tensor> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), &Parameter::value);
  return values;
}

void set_all(const std::vector<Parameter>& parameters, const std::vector<Tensor>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) parameters.at(i).set(values[i]);
}

// An epoch's order depends on the seed and its number alone, so a resumed run has the same.
void arrange(Rows& rows, const FitOptions& options, std::size_t epoch) {
  Random random(options.seed, epoch);
  std::ranges::iota(rows, 0);
  if (options.order == Order::shuffled && options.batch < rows.size()) random.shuffle(rows);
  if (options.order != Order::drawn) return;
  for (std::uint32_t& row : rows) row = static_cast<std::uint32_t>(random.below(rows.size()));
}

// A huge loss may be a passing spike, so it is allowed for `grace` epochs in a row. NaN never is.
void require_no_divergence(double loss, const History& history, std::size_t grace) {
  const double huge = 1e3 * std::max(std::abs(history.initial_loss), 1.0);
  if (std::isfinite(loss) && loss <= huge) return;
  std::size_t since = history.epochs();
  while (since > 1 && history.losses[since - 2] > huge) --since;
  if (std::isfinite(loss) && history.epochs() < since + grace) return;
  fail<Diverged>(
      "training diverged in epoch {}: the loss went from {:.4g} to {:.4g}. Lower the "
      "learning rate; tg::DetectAnomaly finds where a NaN comes from",
      since, history.initial_loss, std::isnan(loss) ? NAN : loss);
}

// Whether the step is all library parts, which record the same thing at every call.
bool is_built_in(const Criterion& criterion, const Optimizer& optimizer,
                 const std::vector<Penalty>& penalties) {
  return criterion.is_built_in && optimizer.is_built_in() &&
         std::ranges::all_of(penalties, [](const Penalty& p) { return p.target<PowerPenalty>(); });
}

Var value_of(const Criterion::Term& term, std::span<const Var> batch) {
  return term(batch[0], batch[1], batch.size() > 2 ? batch[2] : Var{});
}

double evaluate(const Criterion& criterion, BatchLoop& loop, const Rows& rows) {
  const Module::Evaluating evaluating;
  const auto body = [&](std::span<const Var> in, std::vector<Var>& out) {
    out.push_back(value_of(criterion.loss, in));
  };
  return loop.run(rows, body) / static_cast<double>(rows.size());
}

// The work of one epoch.
class Trainer {
 public:
  Trainer(Optimizer& optimizer, const Criterion& criterion, const Examples& examples,
          const FitOptions& options)
      : optimizer_(optimizer),
        criterion_(criterion),
        options_(options),
        unchecked_(options.replay_unchecked ||
                   is_built_in(criterion, optimizer, options.penalties)),
        order_(all_rows(examples.rows())),
        training_(examples, options.batch, unchecked_),
        sample_(examples, options.batch, unchecked_) {
    // Rows spread over all the examples, to see how the loss stands.
    const std::size_t count =
        std::min(order_.size(), round_up(256, std::min(options.batch, order_.size())));
    for (std::size_t i = 0; i < count; ++i)
      sample_rows_.push_back(order_[i * order_.size() / count]);
    if (!options.validation) return;
    validation_.emplace(*options.validation, options.batch, unchecked_);
    validation_rows_ = all_rows(options.validation->rows());
  }

  double sample_loss() { return evaluate(criterion_, sample_, sample_rows_); }
  double validation_loss() { return evaluate(criterion_, *validation_, validation_rows_); }

  // False if a callback has ended the run.
  bool train_epoch(History& history) {
    const double factor =
        options_.schedule ? options_.schedule(static_cast<double>(history.epochs())) : 1;
    const auto body = [&](std::span<const Var> in, std::vector<Var>& out) {
      const Restore<double> rate{optimizer_.lr};
      optimizer_.lr *= factor;
      const Var loss = out.emplace_back(value_of(criterion_.loss, in));
      const Var total = penalised(loss, optimizer_.parameters(), options_);
      optimizer_.minimize(criterion_.penalty ? total + value_of(criterion_.penalty, in) : total);
    };
    arrange(order_, options_, history.epochs());
    const std::size_t stretch = options_.on_step ? options_.batch : order_.size();
    double total = 0;
    std::size_t done = 0;
    bool go_on = true;
    while (go_on && done < order_.size()) {
      const std::size_t count = std::min(stretch, order_.size() - done);
      total += training_.run(std::span(order_).subspan(done, count), body);
      done += count;
      history.steps += (count - 1) / options_.batch + 1;
      go_on = !options_.on_step || options_.on_step(history);
    }
    history.losses.push_back(total / static_cast<double>(done));
    return go_on;
  }

 private:
  Optimizer& optimizer_;
  const Criterion& criterion_;
  const FitOptions& options_;
  bool unchecked_;
  Rows order_, sample_rows_, validation_rows_;
  BatchLoop training_, sample_;
  std::optional<BatchLoop> validation_;
};

}  // namespace

Var penalised(Var loss, const std::vector<Parameter>& weights, const FitOptions& options) {
  if (options.lambda != 1) loss = options.lambda * loss + l2(1 - options.lambda)(weights);
  for (const Penalty& penalty : options.penalties) loss += penalty(weights);
  return loss;
}

std::vector<Parameter> detail::weights_and_state(const Module& network,
                                                 const Optimizer& optimizer) {
  std::vector<Parameter> all = optimizer.parameters();
  for (const Parameter& state : network.with_role(Module::Role::state)) all.push_back(state);
  return all;
}

double detail::mean_loss(const Criterion& criterion, const Examples& examples, std::size_t batch) {
  BatchLoop loop(examples, batch, false);
  return evaluate(criterion, loop, all_rows(examples.rows()));
}

History fit(Module& network, Optimizer& optimizer, const Loss& loss, const Examples& examples,
            const FitOptions& options, History history) {
  detail::continue_fit(network, optimizer, Criterion::of(network, loss), examples, options,
                       history);
  return history;
}

void detail::continue_fit(Module& network, Optimizer& optimizer, const Criterion& criterion,
                          const Examples& examples, const FitOptions& options, History& history) {
  if (examples.rows() == 0 || options.batch == 0)
    fail("fit: it needs examples, and a batch of 1 or more");
  if (!(options.lambda > 0 && options.lambda <= 1))
    fail("fit: lambda is {}, and must be above 0 and at most 1", options.lambda);
  if (options.validation ? options.validation->rows() == 0 : options.patience > 0) {
    fail("fit: early stopping needs validation rows; give some, or set patience to 0");
  }
  const auto start = std::chrono::steady_clock::now();
  const double earlier_seconds = history.seconds;
  const std::vector<Parameter> weights = weights_and_state(network, optimizer);
  Trainer trainer(optimizer, criterion, examples, options);
  network.train();
  set_all(weights, history.last_weights);
  history.last_weights.clear();
  if (options.patience == 0) history.best_epoch = 0, history.best_weights.clear();
  if (history.epochs() == 0) history.initial_loss = trainer.sample_loss();
  history.losses.reserve(std::min<std::size_t>(options.epochs, 1 << 16));

  const auto has_patience = [&] {
    return history.best_epoch == 0 || history.epochs() - history.best_epoch < options.patience;
  };
  const auto keep_best = [&] {
    if (history.best_epoch == 0) return;
    history.losses.resize(history.validation_losses.size());  // less an epoch that failed
    history.last_weights = values_of(weights);
    set_all(weights, history.best_weights);
  };
  try {
    for (bool go_on = true; go_on && history.epochs() < options.epochs && has_patience();) {
      go_on = trainer.train_epoch(history);
      require_no_divergence(history.losses.back(), history, 10);
      if (options.validation) {
        history.validation_losses.resize(history.epochs() - 1, NAN);  // for epochs that had none
        const double error = history.validation_losses.emplace_back(trainer.validation_loss());
        const double best =
            history.best_epoch > 0 ? history.validation_losses.at(history.best_epoch - 1) : NAN;
        if (options.patience > 0 && std::isfinite(error) && !(error >= best)) {
          history.best_epoch = history.epochs();
          history.best_weights = values_of(weights);
        }
      }
      history.seconds =
          earlier_seconds +
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      go_on = go_on && (!options.on_epoch || options.on_epoch(history));
    }
  } catch (...) {
    keep_best();
    throw;
  }
  keep_best();
  require_no_divergence(trainer.sample_loss(), history, 0);  // the last step may have done it
}

}  // namespace tapegrad
