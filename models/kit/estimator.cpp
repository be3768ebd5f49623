#include <tapegrad/models/kit/estimator.hpp>
#include <tapegrad/models/kit/folds.hpp>
#include <tapegrad/models/kit/penalties.hpp>
#include <tapegrad/ops/losses.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

// Streams of the recipe's seed. The network draws its weights from the seed itself.
enum Stream : std::uint64_t { shuffling = 1, holding_out, unseeded_layers };

void require_modest_size(const Design::Blueprint& blueprint) {
  constexpr std::size_t most_weights = 100'000'000, most_layers = 1000;
  const std::size_t weights = blueprint.weights(), layers = blueprint.sizes().size();
  if (weights <= most_weights && layers <= most_layers) return;
  fail("a network of {} layers and {} weights passes the limit of {} layers or {} weights", layers,
       weights, most_layers, most_weights);
}

}  // namespace

std::vector<std::size_t> Design::Blueprint::sizes() const {
  std::vector<std::size_t> all{inputs};
  for (const std::size_t size : recipe.hidden) all.push_back(size);
  all.push_back(outputs);
  return all;
}

std::size_t Design::Blueprint::weights() const {
  const std::vector<std::size_t> all = sizes();
  std::size_t total = 0;
  for (std::size_t i = 1; i < all.size(); ++i) total += all[i - 1] * all[i];
  return total;
}

Estimator::Estimator(Design design, Recipe recipe, Problem problem)
    : design_(std::move(design)), recipe_(std::move(recipe)), problem_(std::move(problem)) {
  if (!design_.network) fail("the design has no network");
  if (design_.coding == Coding::binary && classifies() && problem_.outputs != 2) {
    fail("this model tells two classes apart, and there are {}; use the model mlp",
         problem_.outputs);
  }
  if (classifies() && design_.coding == Coding::index && !design_.output && !design_.prediction) {
    design_.output = [](Arg logits) { return softmax(logits); };
    probabilities_ = true;
  }
  if (!design_.loss)
    design_.loss = classifies() && design_.coding == Coding::index ? cross_entropy : mse;
  if (!classifies() && !regresses() && !design_.objective)
    fail("this model needs a target; only one with an objective of its own can do without");
  if (!classifies() && recipe_.class_weights != "none")
    fail("class-weights: there are no classes to weigh");
  output_count_ = regresses()                        ? problem_.outputs
                  : !classifies()                    ? problem_.width()
                  : design_.coding == Coding::binary ? 1
                                                     : problem_.outputs;
  const Design::Blueprint blueprint{problem_.width(), output_count(), recipe_, problem_.example()};
  require_modest_size(blueprint);
  const FreshSeeds seeds(Random(recipe_.seed, unseeded_layers).next());
  network_ = design_.network(blueprint);
  predicts_unchecked_ =
      design_.replay_unchecked ||
      (network_->is_built_in() && !design_.prediction && (probabilities_ || !design_.output));
  if (has_optimizer(recipe_)) optimizer_ = make_optimizer(recipe_, network_->parameters());
  if (recipe_.dropout > 0 && network_->with_role(Module::Role::random_stream).empty() &&
      network_->with_role(Module::Role::state).empty()) {
    fail("dropout is {}, but this network has no Dropout layer to use it", recipe_.dropout);
  }

  const Tape tape(recipe_.dtype, Tape::ShapesOnly{});
  const auto try_shape = [&] { return forward(Tensor::zeros({2, problem_.width()})).shape(); };
  // A network that knows nothing of shapes, such as an Mlp, gets its examples as flat rows.
  try {
    if (problem_.shape.rank() > 1) takes_flat_rows_ = try_shape().rank() != 2;
  } catch (const Error& error) {
    takes_flat_rows_ = true;
    try {
      try_shape();
    } catch (const Error&) {
      fail("{}", error.what());
    }
  }
  const Shape given = try_shape();
  if (!classifies() && !regresses() && given.rank() == 2) output_count_ = given[1];
  const Shape needed{2, output_count()};
  if (given != needed)
    fail("for 2 rows the network gives shape {}, and this task needs {}", given, needed);
}

void Estimator::fit_scalers(const Examples& examples) {
  require_suitable(examples);
  inputs_ = Scaler::fit(with_derived(flat(examples.x), problem_.derived), recipe_.scaling,
                        problem_.shape.rank() == 0);
  // At midnight and noon alone, the day's sine is only rounding error, which must not be stretched.
  for (std::size_t j = problem_.inputs; j < problem_.width(); ++j)
    inputs_.spread[j] = std::max(inputs_.spread[j], 0.5);
  const bool keeps_units = design_.output || recipe_.scaling == Scaling::none;
  if (regresses())
    targets_ = Scaler::fit(examples.y, design_.target_scaling.value_or(
                                           keeps_units ? Scaling::none : Scaling::standard));
}

void Estimator::require_suitable(const Examples& examples) const {
  const std::size_t rows = examples.rows();
  const Shape x_shape{rows, problem_.inputs},
      y_shape = classifies() ? Shape{rows} : Shape{rows, problem_.outputs};
  if (flat(examples.x).shape() != x_shape || examples.y.shape() != y_shape) {
    fail("the examples have shapes {} and {}, and this model needs {} and {}", examples.x.shape(),
         examples.y.shape(), problem_.derived.empty() ? shape_of(rows) : x_shape, y_shape);
  }
  if (classifies()) detail::require_classes(examples.y, problem_.outputs);
}

Examples Estimator::prepare(const Examples& examples) const {
  require_suitable(examples);
  const std::size_t rows = examples.rows();
  Examples prepared{inputs_.apply(with_derived(flat(examples.x), problem_.derived), recipe_.dtype)
                        .reshape(takes_flat_rows_ ? Shape{rows, problem_.inputs} : shape_of(rows)),
                    examples.y.to(recipe_.dtype), row_weights(examples)};
  if (!classifies() && !regresses()) return prepared;
  if (regresses()) {
    prepared.y = targets_.apply(examples.y, recipe_.dtype);
  } else if (design_.coding == Coding::binary) {
    prepared.y = prepared.y.reshape({rows, 1});
  } else if (design_.coding == Coding::one_hot) {
    std::vector<double> hot(rows * problem_.outputs);
    for (std::size_t i = 0; i < hot.size(); ++i)
      hot[i] = examples.y[i / problem_.outputs] == static_cast<double>(i % problem_.outputs);
    prepared.y = Tensor({rows, problem_.outputs}, hot, recipe_.dtype);
  }
  return prepared;
}

Tensor Estimator::flat(const Tensor& x) const {
  const bool is_shaped = x.shape().rank() > 2 && x.shape() == shape_of(x.shape()[0]);
  return is_shaped ? x.reshape({x.shape()[0], problem_.inputs}) : x;
}

Shape Estimator::shape_of(std::size_t rows) const {
  Shape shape{rows};
  const Shape each = problem_.example();
  for (std::size_t axis = 0; axis < each.rank(); ++axis) shape.push_back(each[axis]);
  return shape;
}

// The rows' own weights times those of their classes, scaled to a mean of 1.
std::optional<Tensor> Estimator::row_weights(const Examples& examples) const {
  const std::size_t rows = examples.rows();
  std::vector<double> counts(classifies() ? problem_.outputs : 0);
  const auto class_of = [&](std::size_t row) { return static_cast<std::size_t>(examples.y[row]); };
  for (std::size_t row = 0; classifies() && row < rows; ++row) ++counts[class_of(row)];
  const std::vector<double> by_class = recipe_.weights_of_classes(counts);
  if (!examples.weights && by_class.empty()) return {};
  std::vector<double> weights =
      examples.weights ? examples.weights->to_vector() : std::vector(rows, 1.0);
  for (std::size_t row = 0; row < rows && !by_class.empty(); ++row)
    weights[row] *= by_class[class_of(row)];
  const double mean = spread_of(weights).mean;
  for (double& weight : weights) weight = mean > 0 ? weight / mean : 1;
  return Tensor({rows}, weights, recipe_.dtype);
}

Design::Batch Estimator::batch(Arg scaled, Var coded_target, Var weights) const {
  const bool is_flat = !takes_flat_rows_ && problem_.shape.rank() > 1 && scaled.shape().rank() == 2;
  return {*network_, recipe_, is_flat ? reshape(scaled, shape_of(scaled.shape()[0])) : Var(scaled),
          coded_target, weights};
}

Var Estimator::forward(Arg scaled) const {
  const Design::Batch given = batch(scaled, {}, {});
  if (design_.prediction) {
    const Var y = design_.prediction(given);
    return y.shape().rank() == 1 ? unsqueeze(y, 1) : y;
  }
  const Var y = (*network_)({given.x, scaled.site});
  return design_.output ? design_.output(y) : y;
}

Var Estimator::loss(Arg scaled, Arg coded_target, Var weights) const {
  const Design::Batch given = batch(scaled, coded_target, weights);
  if (!design_.objective)
    return weighted(design_.loss, (*network_)({given.x, scaled.site}).named("y"), coded_target,
                    weights);
  const Var value = design_.objective(given);
  if (value.size() != 1)
    fail("the objective has shape {}, not one number; take its mean", value.shape());
  const auto& nodes = current_tape().nodes;
  const auto reads_weights = [&](const Node& node) { return node.reads(weights.index()); };
  if (weights.is_recorded() &&
      std::none_of(&nodes[weights.index()], nodes.data() + nodes.size(), reads_weights))
    fail("this model's objective does not use weights for rows or classes; leave them out");
  return value;
}

Var Estimator::penalty(Arg scaled, Arg coded_target, Var weights) const {
  return design_.penalty ? design_.penalty(batch(scaled, coded_target, weights)) : Var{};
}

detail::Criterion Estimator::criterion() const {
  detail::Criterion own{[this](Var x, Var y, Var weights) { return loss(x, y, weights); }};
  if (design_.penalty)
    own.penalty = [this](Var x, Var y, Var weights) { return penalty(x, y, weights); };
  own.is_built_in = !design_.objective && !design_.penalty &&
                    detail::Criterion::of(*network_, design_.loss).is_built_in;
  return own;
}

// Builds the network again with another value, and looks for a difference in what it records.
bool Estimator::uses(const std::string& setting) const {
  const auto outline = [](const Estimator& built) {
    const Tape scope(built.recipe_.dtype, Tape::ShapesOnly{});
    built.forward(Tensor::zeros({2, built.problem_.width()}));
    std::vector<std::pair<const Op*, Shape>> steps;
    for (const Node& node : std::span(current_tape().nodes.data(), scope.size()))
      steps.emplace_back(node.op, node.shape());
    return steps;
  };
  Recipe other = recipe_;
  if (setting == "activation") other.activation = recipe_.activation == "tanh" ? "relu" : "tanh";
  if (setting == "dropout") other.dropout = recipe_.dropout > 0 ? 0 : 0.5;
  if (setting == "hidden") {
    for (std::size_t& size : other.hidden) ++size;
    other.hidden.push_back(2);
  }
  try {
    return outline(*this) != outline(Estimator(design_, other, problem_));
  } catch (const Error&) {
    return true;  // it minds the value
  }
}

Scores Estimator::score(const Examples& examples) const {
  if (classifies() || regresses()) {
    const Tensor given = outputs(examples.x);
    return tapegrad::score(problem_.task, decide(given), examples.y, leanings(given));
  }
  return {.task = problem_.task,
          .loss = detail::mean_loss(criterion(), prepare(examples), recipe_.batch)};
}

FitOptions Estimator::fit_options() const {
  FitOptions options{.epochs = recipe_.epochs,
                     .batch = recipe_.batch,
                     .order = recipe_.order,
                     .seed = Random(recipe_.seed, shuffling).next(),
                     .lambda = recipe_.lambda,
                     .replay_unchecked = design_.replay_unchecked};
  if (recipe_.lr_half > 0) options.schedule = inverse_square_decay(recipe_.lr_half);
  if (recipe_.l1 > 0) options.penalties.push_back(l1(recipe_.l1));
  if (recipe_.l2 > 0) options.penalties.push_back(l2(recipe_.l2));
  return options;
}

// Training goes on under the scalers of the first rows, and other rows have to suit those.
void Estimator::require_room_for(const Examples& training) const {
  require_suitable(training);
  const std::vector<double> means = Scaler::fit(flat(training.x), Scaling::none).mean;
  for (std::size_t j = 0; j < means.size() && recipe_.scaling != Scaling::none; ++j) {
    if (means[j] == 0 || std::abs(inputs_.apply(means[j], j)) <= 20) continue;
    fail(
        "these rows are too unlike the model's first ones: input {} had a mean of {:.4g}, and now "
        "has {:.4g}; train a new model",
        j + 1, inputs_.mean[j], means[j]);
  }
  if (history_.epochs() < recipe_.epochs) return;
  if (std::equal(means.begin(), means.end(), inputs_.mean.begin()) &&
      (!regresses() || Scaler::fit(training.y, Scaling::none).mean == targets_.mean))
    return;
  fail(
      "these are not the model's first rows, and it has had its {} epochs; raise --epochs to train "
      "on them",
      history_.epochs());
}

// On other rows than before, the best epoch so far sets no standard, and is only where to start.
void Estimator::forget_best_unless_it_scores_alike(const Examples& validation) {
  const double before = history_.validation_losses[history_.best_epoch - 1],
               now = detail::mean_loss(criterion(), validation, recipe_.batch);
  if (std::abs(now - before) <= 1e-3 * std::abs(before) || history_.epochs() >= recipe_.epochs)
    return;
  history_.best_epoch = 0;
  history_.last_weights.clear();
}

void Estimator::fit(const Examples& examples, const Callback& on_epoch) {
  if (!optimizer_) make_optimizer(recipe_, {});  // which says that there is none
  if (std::exchange(recipe_.chooses_penalties, false) && recipe_.l1 == 0 && recipe_.l2 == 0) {
    require_suitable(examples);
    detail::choose_penalties(recipe_, problem_, examples);
  }
  FitOptions options = fit_options();
  options.on_epoch = on_epoch;
  Examples training = examples;
  if (recipe_.patience > 0 && examples.rows() >= fewest_rows_to_stop_early) {
    const Fold fold = held_out(examples, problem_, 10, Random(recipe_.seed, holding_out));
    training = examples.take(fold.train);
    options.validation = examples.take(fold.test);
    options.patience = recipe_.patience;
  }
  history_.epochs() == 0 ? fit_scalers(training) : require_room_for(training);
  training = prepare(training);
  if (options.validation) options.validation = prepare(*options.validation);
  if (options.validation && history_.best_epoch > 0)
    forget_best_unless_it_scores_alike(*options.validation);
  detail::continue_fit(*network_, *optimizer_, criterion(), training, options, history_);
}

}  // namespace tapegrad
