#include <algorithm>
#include <unordered_set>

#include <tapegrad/core/plan/replay.hpp>
#include <tapegrad/ops/gradient.hpp>
#include <tapegrad/ops/power.hpp>
#include <tapegrad/ops/reduce.hpp>
#include <tapegrad/optim/adam.hpp>
#include <tapegrad/optim/rmsprop.hpp>
#include <tapegrad/optim/sgd.hpp>

namespace tapegrad {

Optimizer::Optimizer(std::vector<Parameter> parameters, double rate)
    : lr(rate), parameters_(std::move(parameters)) {
  static std::atomic<std::uint64_t> made = 0;
  serial_ = ++made;
  if (parameters_.empty()) fail("optimiser: there are no parameters to train");
  if (!(rate >= 0) || std::isinf(rate))
    fail("optimiser: the rate is {}, and must be 0 or more", rate);
  std::unordered_set<const void*> seen;
  for (const Parameter& parameter : parameters_) {
    if (!seen.insert(parameter.id()).second)
      fail("optimiser: parameter '{}' is listed twice", parameter.name());
  }
}

bool Optimizer::is_built_in() const {
  const std::type_info& rule = typeid(*this);
  return rule == typeid(Sgd) || rule == typeid(Adam) || rule == typeid(AdamW) ||
         rule == typeid(Rmsprop);
}

void Optimizer::require_fraction(const char* name, double value) {
  if (!(value >= 0 && value < 1))
    fail("optimiser: {} is {}, and must be at least 0 and below 1", name, value);
}

std::vector<Parameter> Optimizer::state_like_parameters() {
  std::vector<Parameter> added;
  for (const Parameter& like : parameters_)
    add_state(added.emplace_back(Tensor::zeros(like.shape(), like.dtype())));
  return added;
}

void Optimizer::minimize(Arg loss) {
  moving_.clear();
  weights_.clear();
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i].is_frozen()) continue;
    moving_.push_back(i);
    weights_.push_back(parameters_[i].read_before(loss));
  }
  find_gradients(loss);
  const Caller caller(loss);
  apply_gradients();
}

void Optimizer::find_gradients(const Arg& loss) {
  tables_.clear();
  const bool is_plain = rests_without_gradient() && !is_compiling() && !Observer::any();
  for (std::size_t k = 0; is_plain && k < moving_.size(); ++k) {
    if (const Lookups found(weights_[k], loss); !found.empty() && is_built_in()) {
      weights_[k] = 0.0;  // which the loss does not reach
      weights_.append_range(found.results());
      tables_.emplace(moving_[k], found);
    }
  }
  gradients_.resize(weights_.size());
  is_built_in() ? detail::first_derivatives(loss, weights_, gradients_)
                : grad(loss, weights_, gradients_);
  for (std::size_t first = moving_.size(); auto& [i, table] : tables_) {
    const std::size_t count = table.results().size();
    gradients_[std::ranges::lower_bound(moving_, i) - moving_.begin()] =
        table.gradient(std::span(gradients_).subspan(std::exchange(first, first + count), count));
  }
}

void Optimizer::step(const std::vector<Var>& gradients) {
  if (gradients.size() != parameters_.size()) {
    fail("step: {} gradients for {} parameters", gradients.size(), parameters_.size());
  }
  moving_.clear();
  gradients_.clear();
  tables_.clear();
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    if (gradients[i].is_recorded() && gradients[i].shape() != parameters_[i].shape()) {
      fail("step: gradient {} has shape {}, and its parameter {}", i, gradients[i].shape(),
           parameters_[i].shape());
    }
    if (parameters_[i].is_frozen()) continue;
    moving_.push_back(i);
    gradients_.push_back(gradients[i]);
  }
  apply_gradients();
}

bool Optimizer::is_moving(std::size_t i) const { return std::ranges::binary_search(moving_, i); }

void Optimizer::clip_gradients() {
  if (clip_value > 0) {
    for (Var& gradient : gradients_) gradient = clamp(gradient, -clip_value, clip_value);
  }
  if (!(clip_norm > 0)) return;
  Var length;
  for (const Var gradient : gradients_) length = hypot(length, norm(gradient));
  const Var factor = minimum(clip_norm / (length + 1e-6), 1);
  for (Var& gradient : gradients_) gradient *= factor;
}

void Optimizer::apply_gradients() {
  std::size_t reached = 0;
  for (std::size_t k = 0; k < moving_.size(); ++k) {
    if (is_unconnected(gradients_[k])) continue;
    moving_[reached] = moving_[k];
    gradients_[reached++] = gradients_[k];
  }
  moving_.resize(reached);
  gradients_.resize(reached);

  // A float64 weight moves in float64, whatever the tape. A plan sees to that by itself.
  std::optional<Tape> wider;
  const auto is_wide = [&](std::size_t i) { return parameters_[i].dtype() == f64; };
  if (current_tape().dtype == f32 && !is_compiling() && std::ranges::any_of(moving_, is_wide)) {
    wider.emplace(f64);
    for (Var& gradient : gradients_) gradient = gradient.value();
  }
  Recording& tape = current_tape();
  if (!is_built_in() || Observer::any()) return move_weights();
  tape.note_read(no_index);
  if (tape.prompter) return move_as_before(*tape.prompter);
  std::size_t size = 0;
  for (const Var gradient : gradients_) size += gradient.size();
  const bool can_plan = tables_.empty() && !is_compiling() && !Undo::any();
  if (can_plan && size >= ParameterState::large) return move_by_plan();
  move_weights();
}

// A compiled function need not record the update again, if all that it depends on is the same.
void Optimizer::move_as_before(Prompter& prompter) {
  const auto bits = [](double x) { return std::bit_cast<std::uint64_t>(x); };
  cause_ = {serial_, bits(lr), bits(clip_norm), bits(clip_value), moving_.size()};
  for (std::size_t k = 0; k < moving_.size(); ++k)
    cause_.push_back(moving_[k] << 32 | current_tape().index_of(gradients_[k]));
  used_.clear();
  for (const std::size_t i : moving_) used_.push_back(parameters_[i].id());
  for (const Parameter& state : state_) {
    used_.push_back(state.id());
    if (state.is_frozen()) cause_.push_back(state.version());  // a rule may look at its value
  }
  prompter.repeat(cause_, used_, [this] { move_weights(); });
}

// A plan moves large weights where they lie, without the copies that an eager tape makes.
void Optimizer::move_by_plan() {
  std::vector<Tensor> values;
  std::vector<Argument> arguments;
  for (const Var gradient : gradients_) values.push_back(gradient.value());
  for (const Tensor& value : values) arguments.push_back({&value});
  if (!replay_ || replay_.use_count() > 1) replay_ = std::make_shared<Replay>();
  replay_->run(current_tape().dtype, arguments, [&](std::span<const Var> given, std::vector<Var>&) {
    gradients_.assign_range(given);
    move_as_before(*current_tape().prompter);
  });
}

void Optimizer::move_weights() {
  clip_gradients();
  // No weight moves until every new value exists, so a rule that throws leaves them all alone.
  begin_step();
  weights_.clear();
  for (std::size_t k = 0; k < moving_.size(); ++k) {
    const auto table = tables_.find(moving_[k]);
    const Var whole = parameters_[moving_[k]];
    weights_.push_back(update(
        moving_[k], table == tables_.end() ? whole : table->second.rows_of(whole), gradients_[k]));
  }
  for (std::size_t k = 0; k < moving_.size(); ++k) {
    const auto table = tables_.find(moving_[k]);
    const Parameter& parameter = parameters_[moving_[k]];
    table == tables_.end() ? parameter.assign(weights_[k])
                           : table->second.assign_rows(parameter, weights_[k]);
  }
}

}  // namespace tapegrad
