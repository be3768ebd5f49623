#pragma once

#include <functional>

#include <tapegrad/core/var.hpp>

namespace tapegrad {

using Activation = std::function<Var(Arg)>;

// The activation that --activation and saved models call by this name.
Activation activation_named(const std::string& name);
std::vector<std::string> activation_names();
bool is_built_in(const Activation& activation);

// One line at namespace scope names your own:  const tg::NamedActivation named{"mish", mish};
struct NamedActivation {
  NamedActivation(const std::string& name, Activation function);
};

}  // namespace tapegrad
