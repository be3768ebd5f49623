#include <algorithm>

#include <tapegrad/ops/layers/module.hpp>

namespace tapegrad {

Parameter Module::register_parameter(const std::string& name, const Parameter& parameter,
                                     Role role) {
  if (!names_.insert(name).second) fail("Module: the name '{}' is registered twice", name);
  if (distinct_.insert(parameter.id()).second) {
    parameter.state_->path = name;
    if (role < Role::state) parameters_.push_back(parameter);
  }
  entries_.push_back({name, parameter, role});
  return parameter;
}

void Module::adopt(const std::string& name, const std::shared_ptr<Module>& child) {
  for (const Entry& entry : child->entries_)
    register_parameter(name + "." + entry.name, entry.parameter, entry.role);
  children_.push_back(child);
}

std::vector<Parameter> Module::with_role(Role role) const {
  std::vector<Parameter> found;
  for (const Entry& entry : entries_) {
    if (entry.role == role) found.push_back(entry.parameter);
  }
  return found;
}

void Module::freeze(bool frozen) const {
  for (const Parameter& parameter : parameters()) parameter.freeze(frozen);
}

void Module::train(bool training) {
  training_ = training;
  for (const auto& child : children_) child->train(training);
}

Tensor Module::predict(const Tensor& x) const {
  const Evaluating evaluating;
  const std::array arguments{Argument{&x}};
  const auto body = [&](std::span<const Var> in, std::vector<Var>& out) {
    out.push_back(forward(in[0]));
  };
  return replays_.use([&](Replay& replay) {
    replay.run(x.dtype(), arguments, body);
    return replay.result(0);
  });
}

StateDict Module::state_dict(Saved what) const {
  StateDict tensors;
  for (const auto& [name, parameter, role] : entries_) {
    if (role == Role::random_stream && what == Saved::weights) continue;
    tensors[name] =
        role == Role::transposed_weight ? parameter.value().transpose() : parameter.value();
  }
  return tensors;
}

void Module::load_state_dict(const StateDict& tensors, Saved what) const {
  StateDict expected = state_dict(what);
  const auto is_given_state = [&](const Entry& e) {
    return e.role == Role::state && tensors.contains(e.name);
  };
  if (what == Saved::weights && std::ranges::none_of(entries_, is_given_state)) {
    for (const Entry& entry : entries_) {
      if (entry.role == Role::state) expected.erase(entry.name);
    }
  }
  std::string faults;
  for (const auto& [name, tensor] : expected) {
    const auto given = tensors.find(name);
    if (given == tensors.end()) {
      faults += fmt::format("\n  missing: {} {}", name, tensor.shape());
    } else if (given->second.shape() != tensor.shape()) {
      faults += fmt::format("\n  misshapen: {} is {}, not {}", name, given->second.shape(),
                            tensor.shape());
    }
  }
  for (const auto& [name, tensor] : tensors) {
    if (!expected.contains(name)) faults += fmt::format("\n  extra: {} {}", name, tensor.shape());
  }
  if (!faults.empty()) fail("load_state_dict: the tensors do not fit this network{}", faults);
  for (const auto& [name, parameter, role] : entries_) {
    if (!expected.contains(name)) continue;
    parameter.set(role == Role::transposed_weight ? tensors.at(name).transpose()
                                                  : tensors.at(name));
  }
}

}  // namespace tapegrad
