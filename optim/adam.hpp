#pragma once

#include <tapegrad/ops/counter.hpp>
#include <tapegrad/ops/moments.hpp>
#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad {

struct AdamOptions {
  double lr = 1e-3;
  double beta1 = 0.9, beta2 = 0.999;
  double eps = 1e-8;
  std::optional<double> weight_decay{};  // by default 0 for Adam and 0.01 for AdamW
};

// w -= lr m / (sqrt(v) + eps), where m and v are running means of g and g^2. They start at zero,
// so after t steps each is divided by 1 - beta^t.
class Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Parameter> parameters, AdamOptions options = {})
      : Adam(std::move(parameters), options, false) {}

 protected:
  Adam(std::vector<Parameter> parameters, AdamOptions options, bool decoupled)
      : Optimizer(std::move(parameters), options.lr), options_(options), decoupled_(decoupled) {
    require_fraction("beta1", options.beta1);
    require_fraction("beta2", options.beta2);
    add_state(steps_.low);
    add_state(steps_.high);
    while (missed_.size() < mean_.size()) {
      add_state(missed_.emplace_back(Tensor(0, dtype())));
      missed_.back().freeze();  // until it first changes, so that loops let update() look at it
    }
  }

 private:
  // The rate and eps of step t, with its corrections folded in.
  std::pair<Var, Var> corrected(Var t) const {
    const auto correction = [&](double beta) { return -expm1(t * std::log(beta)); };
    const Var root = sqrt(correction(options_.beta2));
    return {-lr * root / correction(options_.beta1), options_.eps * root};
  }

  void begin_step() override {
    steps_.advance();
    corrected_ = corrected(steps_.count());
    keep_ = {options_.beta1, options_.beta2, decoupled_ ? 1 - lr * weight_decay() : 1};
    gain_ = {1 - options_.beta1, 1 - options_.beta2};
    for (std::size_t i = 0; i < missed_.size(); ++i) {
      if (is_moving(i)) continue;
      missed_[i].assign(missed_[i] + 1);
      missed_[i].freeze(false);  // from now on, update() reads it as a Var
    }
  }

  Var update(std::size_t i, Var w, Var g) override {
    if (!decoupled_ && weight_decay() != 0) g = fma(weight_decay(), w, g);
    const Var m = decay(mean_[i], g, keep_[0], gain_[0]);
    const Var v = decay_squared(mean_square_[i], g, keep_[1], gain_[1]);
    mean_[i].assign(m);
    mean_square_[i].assign(v);
    const auto [rate, eps] = missed_[i].is_frozen() && missed_[i].item() == 0
                                 ? corrected_
                                 : corrected(steps_.count() - missed_[i]);
    return rms_step(w, m, v, keep_[2], rate, eps);
  }

  double weight_decay() const { return options_.weight_decay.value_or(decoupled_ ? 0.01 : 0); }

  AdamOptions options_;
  bool decoupled_;
  std::vector<Parameter> mean_ = state_like_parameters(), mean_square_ = state_like_parameters();
  Counter steps_{dtype()};
  std::vector<Parameter> missed_;  // the steps that each parameter sat out
  // This step's numbers, recorded once for all parameters. The factors are for m, v and w.
  std::pair<Var, Var> corrected_;
  std::array<Var, 3> keep_;
  std::array<Var, 2> gain_;
};

// Adam whose weight decay shrinks the weights directly, instead of joining the gradient.
class AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Parameter> parameters, AdamOptions options = {})
      : Adam(std::move(parameters), options, true) {}
};

}  // namespace tapegrad
