#pragma once

#include <tapegrad/models/kit/scaler.hpp>
#include <tapegrad/optim/fit.hpp>

namespace tapegrad {

// Every setting of a training run. Each has a flag of the same name, and is saved with the model.
struct Recipe {
  std::vector<std::size_t> hidden{64};
  std::string activation = "relu";
  double dropout = 0;
  std::string optimizer = "adam";
  double lr = 1e-3;
  double lr_half = 0;
  std::size_t batch = 32;
  std::size_t epochs = 100;
  double l1 = 0, l2 = 0, lambda = 1, weight_decay = 0;
  double clip = 0;
  std::size_t patience = 0;
  Scaling scaling = Scaling::standard;
  Order order = Order::shuffled;
  Dtype dtype = f64;
  std::uint64_t seed = 1;
  std::string class_weights = "none";  // or "balanced", or a number for each class: "1,5"

  // A model file's own settings.
  struct Own {
    std::string name;
    double value = 0;
    std::string help{};
    std::vector<double> tried{};  // by tune
    double low = 0, high = 1e30;
    bool operator==(const Own&) const = default;
  };
  std::vector<Own> own{};
  // Has the first fit set l1 and l2 from its own rows, unless either is given. It is not a setting.
  bool chooses_penalties = false;

  double operator[](const std::string& name) const;
  // The weight of each class, given how many rows it has. Empty if they all count the same.
  std::vector<double> weights_of_classes(const std::vector<double>& rows) const;

  struct Setting {
    std::string name, value, help;
  };
  std::vector<Setting> settings() const;
  // Reads a setting from text, and checks its range.
  void set(const std::string& name, const std::string& value);

  bool operator==(const Recipe&) const = default;
};

// sgd, momentum, nesterov, adam, adamw or rmsprop, as the recipe says.
std::unique_ptr<Optimizer> make_optimizer(const Recipe& recipe, std::vector<Parameter> parameters);

bool has_optimizer(const Recipe& recipe);

// One line at namespace scope gives your own optimiser a name for --optimizer.
struct NamedOptimizer {
  using Factory = std::function<std::unique_ptr<Optimizer>(const Recipe&, std::vector<Parameter>)>;
  NamedOptimizer(const std::string& name, Factory factory);
};

}  // namespace tapegrad
