#include <charconv>
#include <map>

#include <fmt/ranges.h>

#include <tapegrad/models/kit/recipe.hpp>
#include <tapegrad/models/kit/tables/text.hpp>
#include <tapegrad/optim/adam.hpp>
#include <tapegrad/optim/rmsprop.hpp>
#include <tapegrad/optim/sgd.hpp>

namespace tapegrad {
namespace {

struct Range {
  double low = 0, high = 1e30;
};

template <class R, class Visit>
void for_each_setting(R& r, Visit visit) {
  visit("hidden", r.hidden, "Sizes of the hidden layers, such as 64,64; or none", Range{1, 1e6});
  visit("activation", r.activation, "relu, tanh, logistic, softplus, silu, gelu, elu, ...",
        Range{});
  visit("dropout", r.dropout, "Share of hidden units to drop in each step", Range{0, 0.99});
  visit("optimizer", r.optimizer, "sgd, momentum, nesterov, adam, adamw or rmsprop", Range{});
  visit("lr", r.lr, "Learning rate", Range{1e-30});
  visit("lr-half", r.lr_half, "Epoch by which the rate has halved; 0 keeps it constant", Range{});
  visit("batch", r.batch, "Rows in each step", Range{1, Shape::max_size});
  visit("epochs", r.epochs, "Passes over the rows, in all", Range{1, Shape::max_size});
  visit("l1", r.l1, "Adds this times sum |w| to the loss", Range{});
  visit("l2", r.l2, "Adds this times sum w^2 to the loss", Range{});
  visit("lambda", r.lambda, "Minimises lambda loss + (1 - lambda) sum w^2", Range{1e-30, 1});
  visit("weight-decay", r.weight_decay, "The optimiser's own weight decay", Range{});
  visit("clip", r.clip, "Limit on the gradient's length; 0 for none", Range{});
  visit("patience", r.patience, "Epochs without progress before stopping; 0 holds out no rows",
        Range{0, Shape::max_size});
  visit("scaling", r.scaling, "Of the features: standard, min-max or none", Range{});
  visit("order", r.order, "Of the rows in an epoch: shuffled, fixed or drawn", Range{});
  visit("dtype", r.dtype, "f32 or f64", Range{});
  visit("seed", r.seed, "Seed for weights, folds and shuffling", Range{});
  visit("class-weights", r.class_weights, "none, balanced, or one for each class, such as 1,5",
        Range{});
  for (auto& each : r.own)
    visit(each.name.c_str(), each.value, each.help.c_str(), Range{each.low, each.high});
}

std::vector<std::string> names_of(Scaling) { return {"standard", "min-max", "none"}; }
std::vector<std::string> names_of(Order) { return {"shuffled", "fixed", "drawn"}; }
std::vector<std::string> names_of(Dtype) { return {"f32", "f64"}; }

template <class T>
std::string as_text(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return names_of(value)[static_cast<std::size_t>(value)];
  } else if constexpr (std::is_same_v<T, std::vector<std::size_t>>) {
    return value.empty() ? "none" : fmt::to_string(fmt::join(value, ","));
  } else {
    return fmt::to_string(value);
  }
}

template <class T>
T from_text(const char* name, const std::string& text, Range range) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    value = text;
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = names_of(value);
    const auto found = std::ranges::find(names, text);
    if (found == names.end())
      fail("{}: '{}' is not one of {}", name, text, fmt::to_string(fmt::join(names, ", ")));
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_arithmetic_v<T>) {
    bool is_read = false;
    if constexpr (std::is_integral_v<T>) {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      is_read = error == std::errc{} && end == text.data() + text.size();
    } else {
      is_read = !text.empty() && detail::read_double(text, value) == text.size();
    }
    const auto number = static_cast<double>(value);
    if (!is_read || number < range.low || number > range.high) {
      fail("{}: '{}' is not a {}number {}", name, text, std::is_integral_v<T> ? "whole " : "",
           range.high < 1e9                  ? fmt::format("from {} to {}", range.low, range.high)
           : range.low > 0 && range.low <= 1 ? "above 0"
                                             : fmt::format("from {} up", range.low));
    }
  } else {
    for (std::size_t start = 0; text != "none" && start <= text.size();) {
      const std::size_t comma = std::min(text.find(',', start), text.size());
      value.push_back(
          from_text<typename T::value_type>(name, text.substr(start, comma - start), range));
      start = comma + 1;
    }
  }
  return value;
}

template <class Built, class Options>
NamedOptimizer::Factory factory(Options defaults) {
  return [=](const Recipe& recipe, std::vector<Parameter> parameters) {
    Options options = defaults;
    options.lr = recipe.lr;
    options.weight_decay = recipe.weight_decay;
    return std::make_unique<Built>(std::move(parameters), options);
  };
}

std::map<std::string, NamedOptimizer::Factory>& optimizers() {
  static std::map<std::string, NamedOptimizer::Factory> known{
      {"sgd", factory<Sgd>(SgdOptions{})},
      {"momentum", factory<Sgd>(SgdOptions{.momentum = 0.9})},
      {"nesterov", factory<Sgd>(SgdOptions{.momentum = 0.9, .nesterov = true})},
      {"adam", factory<Adam>(AdamOptions{})},
      {"adamw", factory<AdamW>(AdamOptions{})},
      {"rmsprop", factory<Rmsprop>(RmspropOptions{})}};
  return known;
}

}  // namespace

std::vector<Recipe::Setting> Recipe::settings() const {
  std::vector<Setting> all;
  for_each_setting(*this, [&](const char* name, const auto& value, const char* help, Range) {
    all.push_back({name, as_text(value), help});
  });
  return all;
}

void Recipe::set(const std::string& name, const std::string& value) {
  bool known = false;
  for_each_setting(*this, [&]<class T>(const char* own, T& field, const char*, Range range) {
    if (name == own) field = from_text<T>(own, value, range), known = true;
  });
  if (!known) fail("there is no setting '{}' in this model", name);
  if (name == "l1" || name == "l2") chooses_penalties = false;
}

double Recipe::operator[](const std::string& name) const {
  const auto found = std::ranges::find(own, name, &Own::name);
  if (found == own.end()) fail("there is no setting '{}'; add it to the recipe's `own`", name);
  return found->value;
}

std::vector<double> Recipe::weights_of_classes(const std::vector<double>& rows) const {
  std::vector<double> weights;
  if (class_weights == "balanced") {
    for (const double count : rows) weights.push_back(1 / std::max(count, 1.0));
    return weights;
  }
  weights = from_text<std::vector<double>>("class-weights", class_weights, {1e-30});
  if (!weights.empty() && weights.size() != rows.size())
    fail("class-weights: there are {} numbers for {} classes", weights.size(), rows.size());
  return weights;
}

bool has_optimizer(const Recipe& recipe) { return optimizers().contains(recipe.optimizer); }

NamedOptimizer::NamedOptimizer(const std::string& name, Factory factory) {
  optimizers()[name] = std::move(factory);
}

std::unique_ptr<Optimizer> make_optimizer(const Recipe& recipe, std::vector<Parameter> parameters) {
  const auto found = optimizers().find(recipe.optimizer);
  if (found == optimizers().end()) {
    std::string names;
    for (const auto& entry : optimizers()) names += (names.empty() ? "" : ", ") + entry.first;
    fail("there is no optimiser '{}'; choose from {}", recipe.optimizer, names);
  }
  std::unique_ptr<Optimizer> optimizer = found->second(recipe, std::move(parameters));
  optimizer->clip_norm = recipe.clip;
  return optimizer;
}

}  // namespace tapegrad
