// An estimator as named tensors; docs/model-format.md lists them.
#include <tapegrad/models/kit/estimator.hpp>

namespace tapegrad {
namespace {

const std::string prefix = "tapegrad.";

std::string numbered(const char* group, std::size_t i) {
  return fmt::format("{}{}.{}", prefix, group, i);
}

}  // namespace

// Visits each list of numbers with its name and its length, if that is known.
template <class Self, class Visit>
void Estimator::for_each_list(Self& self, Visit visit) {
  const auto visit_scaler = [&](const std::string& name, auto& scaler, std::size_t columns) {
    visit(name + ".mean", scaler.mean, columns);
    visit(name + ".offset", scaler.offset, columns);
    visit(name + ".spread", scaler.spread, columns);
  };
  visit_scaler("inputs", self.inputs_, self.problem_.width());
  if (self.problem_.task == Task::regress)
    visit_scaler("targets", self.targets_, self.problem_.outputs);
  visit("losses", self.history_.losses, std::nullopt);
  visit("validation_losses", self.history_.validation_losses, std::nullopt);
}

StateDict Estimator::state_dict() const {
  if (inputs_.mean.empty()) fail("this model has not been trained yet");
  StateDict tensors = optimizer_state_;
  const StateDict weights = network_->state_dict();
  for (const auto& [name, tensor] : network_->state_dict(Module::Saved::everything)) {
    tensors[weights.contains(name) ? name : prefix + "network." + name] = tensor;
  }
  for_each_list(*this, [&](const std::string& name, const std::vector<double>& list, auto) {
    tensors[prefix + name] = Tensor({list.size()}, list);
  });
  tensors[prefix + "progress"] =
      Tensor({3}, {static_cast<double>(history_.steps), static_cast<double>(history_.best_epoch),
                   history_.initial_loss});
  for (std::size_t i = 0; optimizer_ && i < optimizer_->state().size(); ++i)
    tensors[numbered("optimizer", i)] = optimizer_->state()[i].value();
  for (std::size_t i = 0; i < history_.last_weights.size(); ++i)
    tensors[numbered("last_weights", i)] = history_.last_weights[i];
  return tensors;
}

void Estimator::load_state_dict(const StateDict& tensors) {
  const auto take = [&](const std::string& name, std::optional<Shape> shape) {
    const auto found = tensors.find(name);
    if (found == tensors.end()) fail("the tensor {} is missing", name);
    if (shape && found->second.shape() != *shape)
      fail("the tensor {} has shape {}, not {}", name, found->second.shape(), *shape);
    return found->second;
  };
  // Everything is read and checked before anything changes.
  struct {
    Problem problem_;
    Scaler inputs_{}, targets_{};
    History history_{};
  } loaded{problem_};
  for_each_list(
      loaded, [&](const std::string& name, std::vector<double>& list, std::optional<Shape> shape) {
        list = take(prefix + name, shape).to_vector();
      });
  History& history = loaded.history_;
  const Tensor progress = take(prefix + "progress", Shape{3});
  const auto validated = static_cast<double>(history.validation_losses.size());
  if (!(progress[0] >= 0 && progress[0] < 0x1p62 && progress[1] >= 0 && progress[1] <= validated) ||
      (validated > 0 && history.validation_losses.size() != history.epochs())) {
    fail("the tensor {}progress disagrees with the losses", prefix);
  }
  history.steps = static_cast<std::size_t>(progress[0]);
  history.best_epoch = static_cast<std::size_t>(progress[1]);
  history.initial_loss = progress[2];

  // Without its optimiser a model can predict, and is saved again whole.
  std::vector<Parameter> state, weights;
  if (optimizer_)
    state = optimizer_->state(), weights = detail::weights_and_state(*network_, *optimizer_);
  std::vector<Tensor> moments;
  for (std::size_t i = 0; i < state.size(); ++i)
    moments.push_back(take(numbered("optimizer", i), state[i].shape()));
  for (std::size_t i = 0; history.best_epoch > 0 && i < weights.size(); ++i) {
    // A file from 0.1.0 has the network's state once, as of the last epoch.
    if (i >= optimizer_->parameters().size() && !tensors.contains(numbered("last_weights", i)))
      break;
    history.last_weights.push_back(take(numbered("last_weights", i), weights[i].shape()));
  }
  StateDict own, unread;
  const std::string state_prefix = prefix + "network.";
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(state_prefix)) own[name.substr(state_prefix.size())] = tensor;
    if (!name.starts_with(prefix)) own[name] = tensor;
    if (!optimizer_ &&
        (name.starts_with(prefix + "optimizer.") || name.starts_with(prefix + "last_weights.")))
      unread[name] = tensor;
  }
  network_->load_state_dict(own, Module::Saved::everything);

  for (std::size_t i = 0; i < state.size(); ++i) state[i].set(moments[i]);
  for (std::size_t i = 0; history.best_epoch > 0 && i < weights.size(); ++i)
    history.best_weights.push_back(weights[i].value());
  inputs_ = std::move(loaded.inputs_);
  targets_ = std::move(loaded.targets_);
  history_ = std::move(history);
  optimizer_state_ = std::move(unread);
}

}  // namespace tapegrad
