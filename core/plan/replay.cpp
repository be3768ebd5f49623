#include <algorithm>

#include <tapegrad/core/plan/replay.hpp>

namespace tapegrad {

bool Replay::record(Dtype dtype, Arguments arguments, Body body) {
  constexpr std::size_t most_plans = 16;
  const Tape scope(dtype, Tape::ShapesOnly{});
  Recording& tape = current_tape();
  if (!rehearsal_) rehearsal_ = std::make_unique<plan::Rehearsal>();
  const bool was_whole = std::exchange(is_rehearsed_, false);
  const plan::Rehearsal::Scope rehearsing(*rehearsal_, was_whole ? &plans_[0].signature : nullptr);
  arguments_.clear();
  results_.clear();
  for (const Argument& argument : arguments) {
    const Dtype type = argument.tensor->dtype();
    tape.sources.tensors.emplace_back(0, type);
    arguments_.emplace_back(
        tape.append_leaf(tensor_op, {arguments_.size()}, {.shape = argument.shape()}, type));
  }
  body(arguments_, results_);
  for (Var& result : results_) result = tape.at(tape.index_of(result));

  auto found = plans_.begin();
  if (plan::Signature* signature = rehearsal_->finish(results_)) {
    found = std::ranges::find(plans_, *signature, &Known::signature);
    if (found == plans_.end()) {
      auto plan = std::make_unique<Plan>(tape, results_);
      if (plans_.size() == most_plans) plans_.pop_back();
      found = plans_.insert(plans_.end(), {std::move(plan), {}});
    }
    std::swap(found->signature, *signature);
  }
  const bool is_other_plan = found != plans_.begin();
  std::rotate(plans_.begin(), found, found + 1);
  plan_ = plans_.front().plan.get();
  is_rehearsed_ = true;
  layouts_.clear();
  for (const Argument& argument : arguments)
    layouts_.push_back({argument.shape(), argument.tensor->dtype()});
  const bool has_other_numbers = !rehearsal_->has_same_numbers() && plan_->take_numbers(tape);
  const bool has_other_tensors = plan_->take_tensors(tape);
  bind(arguments);
  return is_other_plan || has_other_numbers || has_other_tensors;
}

void Replay::record_for_loop(Dtype dtype, Arguments arguments, Body body) {
  if (Observer::any_needs_values()) return;
  const auto watched = [&](std::span<const Var> in, std::vector<Var>& out) {
    body(in, out);
    Sources& sources = current_tape().sources;
    for (const ParameterState* parameter : sources.peeked) {
      if (!sources.latest(parameter)) continue;
      fail(
          "this loop replays its function unchecked, so the value() or item() of parameter '{}' "
          "would go stale in it: use the parameter as a Var, or leave out replay_unchecked",
          parameter->name);
    }
  };
  if (record(dtype, arguments, watched) && record(dtype, arguments, body)) {
    fail(
        "the training step recorded differently twice in a row, so replaying it unchecked would be "
        "wrong; leave out replay_unchecked");
  }
}

void Replay::run_checked(Dtype dtype, Arguments arguments, Body body) {
  if (Observer::any_needs_values()) return run_eagerly(dtype, arguments, body);
  record(dtype, arguments, body);
  plan_->run();
}

// As in a plan, a step that throws leaves the parameters alone.
void Replay::run_eagerly(Dtype dtype, Arguments arguments, Body body) {
  const Tape tape(dtype);
  Undo undo;
  plan_ = nullptr;
  std::vector<Var> inputs, results;
  for (const auto& [tensor, rows, count] : arguments)
    inputs.emplace_back(rows ? tensor->take({rows, count}) : *tensor);
  body(inputs, results);
  eager_.clear();
  for (const Var result : results) eager_.push_back(result.value());
  undo.keep_changes();
}

Tensor Replay::eager_result(std::size_t i) const { return eager_[i]; }

}  // namespace tapegrad
