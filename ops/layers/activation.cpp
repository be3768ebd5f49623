#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include <tapegrad/ops/all.hpp>
#include <tapegrad/ops/layers/activation.hpp>

namespace tapegrad {
namespace {

// clang-format off
constexpr std::pair<const char*, Var (*)(Arg)> built_in[] = {
    {"elu", elu}, {"gelu", gelu}, {"gelu_tanh", gelu_tanh}, {"identity", identity},
    {"leaky_relu", leaky_relu}, {"logistic", sigmoid}, {"relu", relu}, {"sigmoid", sigmoid},
    {"silu", silu}, {"sin", sin}, {"softplus", softplus}, {"tanh", tanh}};
// clang-format on

std::map<std::string, Activation>& known() {
  static std::map<std::string, Activation> activations(std::begin(built_in), std::end(built_in));
  return activations;
}

}  // namespace

NamedActivation::NamedActivation(const std::string& name, Activation function) {
  known()[name] = std::move(function);
}

bool is_built_in(const Activation& activation) {
  const auto* function = activation.target<Var (*)(Arg)>();
  return function &&
         std::ranges::any_of(built_in, [&](auto entry) { return entry.second == *function; });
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
