#include <map>

#include <fmt/ranges.h>

#include <tapegrad/ops/all.hpp>
#include <tapegrad/ops/layers/activation.hpp>

namespace tapegrad {
namespace {

std::map<std::string, Activation>& known() {
  static std::map<std::string, Activation> activations{{"elu", elu},
                                                       {"gelu", gelu},
                                                       {"gelu_tanh", gelu_tanh},
                                                       {"identity", identity},
                                                       {"leaky_relu", leaky_relu},
                                                       {"logistic", sigmoid},
                                                       {"relu", relu},
                                                       {"sigmoid", sigmoid},
                                                       {"silu", silu},
                                                       {"sin", sin},
                                                       {"softplus", softplus},
                                                       {"tanh", tanh}};
  return activations;
}

}  // namespace

NamedActivation::NamedActivation(const std::string& name, Activation function) {
  known()[name] = std::move(function);
}

std::vector<std::string> activation_names() {
  std::vector<std::string> names;
  for (const auto& entry : known()) names.push_back(entry.first);
  return names;
}

Activation activation_named(const std::string& name) {
  const auto found = known().find(name);
  if (found == known().end()) {
    fail("there is no activation '{}'; choose from {}, or add it with tg::NamedActivation", name,
         fmt::to_string(fmt::join(activation_names(), ", ")));
  }
  return found->second;
}

}  // namespace tapegrad
