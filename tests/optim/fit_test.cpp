#include <tapegrad/tapegrad.hpp>

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/close.hpp"

using tg::Tensor;
using tg::Var;

namespace {

// y = w x, for one number w.
struct Slope : tg::Module {
  tg::Parameter w = register_parameter("w", Tensor(1.0));
  Var forward(tg::Arg x) const override { return w * x; }
};

tg::Examples noise(std::size_t rows, tg::Dtype dtype = tg::f64) {
  tg::Random random(1);
  return {random.normal({rows, 7}, dtype), random.normal({rows, 3}, dtype)};
}

const tg::Examples one_row{Tensor({1}, {1}), Tensor({1}, {0})};

}  // namespace

TEST_CASE("fit takes the steps of a plain eager loop, a short last batch included") {
  const tg::Examples data = noise(70);
  tg::Mlp fitted({7, 5, 3}, tg::tanh, {.seed = 1}), looped({7, 5, 3}, tg::tanh, {.seed = 1});
  tg::Adam first(fitted.parameters()), second(looped.parameters());
  const tg::History history =
      fit(fitted, first, tg::mse, data,
          {.epochs = 3, .order = tg::Order::fixed, .schedule = tg::exponential_decay(0.5)});
  CHECK(history.steps == 9);
  CHECK(first.lr == 1e-3);
  for (int epoch = 0; epoch < 3; ++epoch, second.lr /= 2) {
    double total = 0;
    for (int row = 0; row < 70; row += 32) {
      const tg::Tape tape;
      const Var loss =
          mse(looped(slice(data.x, 0, row, row + 32)), slice(data.y, 0, row, row + 32));
      total += loss.item() * std::min(32, 70 - row);
      second.minimize(loss);
    }
    CHECK(history.losses[epoch] == Approx(total / 70).epsilon(1e-12));
  }
  for (const auto& [name, value] : looped.state_dict())
    CHECK(distance(fitted.state_dict().at(name), value) < 1e-12);
}

TEST_CASE("penalties and lambda move the weight as their formulas say") {
  const auto after_one_step = [](tg::FitOptions options) {
    Slope net;
    net.w.set(Tensor(2.0));
    tg::Sgd sgd(net.parameters(), {.lr = 0.1});
    options.epochs = 1;
    fit(net, sgd, tg::half_sse, one_row, options);  // the loss is w^2 / 2, with slope 2
    return net.w.value().item();
  };
  CHECK(after_one_step({.penalties = {tg::l1(0.5)}}) == Approx(2 - 0.1 * (2 + 0.5)));
  CHECK(after_one_step({.penalties = {tg::l2(0.5)}}) == Approx(2 - 0.1 * (2 + 0.5 * 4)));
  CHECK(after_one_step({.lambda = 0.75}) == Approx(2 - 0.1 * (0.75 * 2 + 0.25 * 4)));
  CHECK(after_one_step({.penalties = {[](const auto& w) { return pow(w[0], 3); }}}) ==
        Approx(2 - 0.1 * (2 + 12)));
}

TEST_CASE("schedules follow their formulas") {
  CHECK(tg::step_decay(10, 0.1)(25) == Approx(0.01));
  CHECK(tg::inverse_square_decay(20)(60) == Approx(0.1));
  CHECK(tg::cosine_decay(90)(30) == Approx(0.75));
  CHECK(tg::warm_up(4, tg::exponential_decay(0.5))(1) == Approx(0.25));
}

TEST_CASE("early stopping returns the best weights, however the run ends") {
  const auto [epochs, patience, run] =
      GENERATE(table<std::size_t, std::size_t, std::size_t>({{4, 10, 4}, {5, 1, 3}}));
  const std::vector<double> losses{0.9, 0.4, 0.5, 0.6, 0.1, 0.1};
  Slope net;
  net.w.set(Tensor(std::sqrt(losses[0])));
  tg::Sgd still(net.parameters(), {.lr = 0});
  const auto next = [&](const tg::History& history) {
    if (history.epochs() < epochs) net.w.set(Tensor(std::sqrt(losses[history.epochs()])));
    return true;
  };
  const tg::History history =
      fit(net, still, tg::mse, one_row,
          {.epochs = epochs, .validation = one_row, .patience = patience, .on_epoch = next});
  CHECK(history.epochs() == run);
  CHECK(history.best_epoch == 2);
  CHECK(net.w.value().item() == std::sqrt(0.4));
}

TEST_CASE("what a callback changes is honoured at once") {
  Slope net;
  tg::Sgd sgd(net.parameters(), {.lr = 0.5});
  const auto halve = [&](const tg::History& history) { return sgd.lr /= 2, history.steps < 3; };
  const tg::Examples rows{Tensor::ones({5}), Tensor::zeros({5})};
  CHECK(fit(net, sgd, tg::half_sse, rows, {.batch = 1, .on_step = halve}).steps == 3);
  CHECK(net.w.value().item() == 0.5 * 0.75 * 0.875);
}

TEST_CASE("an unchecked loop refuses a step that cannot be replayed") {
  Slope net;
  tg::Sgd sgd(net.parameters());
  double calls = 0;
  const auto counting = [&](Var y, Var t) { return mse(y, t) / ++calls; };
  CHECK_THAT(error_of([&] { fit(net, sgd, counting, one_row, {.replay_unchecked = true}); }),
             Has("recorded differently twice in a row"));
}

TEST_CASE("divergence is named, with its epoch") {
  tg::Mlp net({7, 5, 3}, tg::relu);
  tg::Sgd sgd(net.parameters(), {.lr = 1e6});
  CHECK_THAT(error_of([&] { fit(net, sgd, tg::mse, noise(100)); }), Has("diverged in epoch 1"));
}

TEST_CASE("an exception from a callback leaves the model usable") {
  tg::Mlp net({7, 5, 3}, tg::relu);
  tg::Sgd sgd(net.parameters());
  const auto throwing = [](const tg::History&) -> bool { throw std::logic_error("mine"); };
  CHECK_THROWS_AS(
      fit(net, sgd, tg::mse, noise(100), {.schedule = tg::warm_up(9), .on_epoch = throwing}),
      std::logic_error);
  CHECK(sgd.lr == 0.01);
  const tg::History history = fit(net, sgd, tg::mse, noise(100), {.epochs = 20});
  CHECK(history.loss() < history.initial_loss);
}

TEST_CASE("the training loop allocates nothing, step after step and epoch after epoch") {
  const std::size_t batch = GENERATE(1, 32, 3000);
  tg::Mlp net({7, 40, 3}, tg::softplus, {.dtype = tg::f32, .dropout = 0.1});
  tg::Adam adam(net.parameters());
  std::array<std::size_t, 6> counts{};
  const auto note = [&](const tg::History& history) {
    return counts[history.epochs() - 1] = allocation_count, true;
  };
  fit(net, adam, tg::mse, noise(3500, tg::f32),
      {.epochs = counts.size(), .batch = batch, .schedule = tg::cosine_decay(9), .on_epoch = note});
  CHECK(counts[0] > 0);
  CHECK(counts.back() == counts[0]);
}

TEST_CASE("a compiled step allocates nothing, checked or not") {
  tg::Mlp net({7, 40, 3}, tg::relu);
  tg::Adam adam(net.parameters());
  auto step = tg::compile([&](Var x, Var t) {
    const Var y = net(x);
    adam.minimize(mse(y, t));
    return y;
  });
  const tg::Examples data = noise(64);
  Tensor latest;
  const auto steps = [&] {
    for (int i = 0; i < 20; ++i)
      latest = i % 2 == 0 ? step(data.x, data.y) : step.replay_unchecked(data.x, data.y);
  };
  CHECK(allocations_of(steps) > 0);
  CHECK(allocations_of(steps) == 0);
}

TEST_CASE("a run may be continued with early stopping turned on or off") {
  Slope slope;  // each step multiplies w by 0.8
  tg::Sgd sgd(slope.parameters(), {.lr = 0.1});
  tg::History history = fit(slope, sgd, tg::mse, one_row, {.epochs = 5});
  history = fit(slope, sgd, tg::mse, one_row, {.epochs = 8, .validation = one_row, .patience = 3},
                history);
  CHECK(history.best_epoch == 8);
  CHECK(slope.w.item() == Approx(std::pow(0.8, 8)));
  fit(slope, sgd, tg::mse, one_row, {.epochs = 12}, history);
  CHECK(slope.w.item() == Approx(std::pow(0.8, 12)));
}

TEST_CASE("any batch larger than the examples is all of them") {
  Slope slope;
  tg::Sgd sgd(slope.parameters());
  CHECK(fit(slope, sgd, tg::mse, one_row, {.epochs = 3, .batch = SIZE_MAX}).steps == 3);
}
