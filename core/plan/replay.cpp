#include <algorithm>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/plan/replay.hpp>

namespace tapegrad {

Plan& PlanCache::record(Dtype dtype, std::span<const Argument> arguments, Body body) {
  constexpr std::size_t most_plans = 16;
  const Tape scope(dtype, Tape::ShapesOnly{});
  Recording& tape = current_tape();
  arguments_.clear();
  results_.clear();
  for (const Argument& argument : arguments) {
    const Attributes slot{.start = static_cast<std::uint32_t>(arguments_.size())};
    tape.sources.tensors.emplace_back(0, argument.tensor->dtype());
    arguments_.push_back(record_leaf(tensor_op, argument.shape(), slot, [](const View&) {}));
  }
  body(arguments_, results_);
  for (Var& result : results_) result = tape.at(tape.index_of(result));

  auto found =
      std::ranges::find_if(plans_, [&](const auto& plan) { return plan->matches(tape, results_); });
  if (found == plans_.end()) {
    auto plan = std::make_unique<Plan>(tape, results_);
    if (plans_.size() == most_plans) plans_.pop_back();
    found = plans_.insert(plans_.end(), std::move(plan));
  }
  std::rotate(plans_.begin(), found, found + 1);
  constants_changed_ = plans_.front()->take_constants(tape);
  layouts_.clear();
  for (const Argument& argument : arguments)
    layouts_.push_back({argument.shape(), argument.tensor->dtype()});
  return *latest(arguments);
}

Plan& PlanCache::record_for_loop(Dtype dtype, std::span<const Argument> arguments, Body body) {
  const Plan* previous = plans_.empty() ? nullptr : plans_.front().get();
  Plan& plan = record(dtype, arguments, [&](std::span<const Var> in, std::vector<Var>& out) {
    body(in, out);
    Sources& sources = current_tape().sources;
    for (const ParameterState* parameter : sources.peeked) {
      if (!sources.latest(parameter)) continue;
      fail(
          "this loop replays its function, so the value() or item() of parameter '{}' would go "
          "stale in it: use the parameter as a Var, with where for branches, or freeze it",
          parameter->name);
    }
  });
  if (&plan == previous && !constants_changed_) return plan;
  if (&record(dtype, arguments, body) != &plan || constants_changed_) {
    fail(
        "the training step recorded differently twice in a row, so replaying it would be wrong. "
        "Keep counters in a tg::Parameter and draw random numbers with ops, change other values "
        "in a callback, or write your own loop around tg::compile");
  }
  return plan;
}

std::vector<Tensor> PlanCache::run_eagerly(Dtype dtype, std::span<const Argument> arguments,
                                           Body body) {
  const Tape tape(dtype);
  std::vector<Var> inputs, results;
  for (const auto& [tensor, rows, count] : arguments) {
    inputs.emplace_back(rows ? tensor->take({rows, count}) : *tensor);
  }
  body(inputs, results);
  std::vector<Tensor> values(results.size());
  std::ranges::transform(results, values.begin(), &Var::value);
  return values;
}

}  // namespace tapegrad
