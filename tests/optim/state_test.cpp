// What a step may change, and what it must leave alone.
#include <support/modes.hpp>

#include <tapegrad/tapegrad.hpp>

using tg::Parameter, tg::Tensor, tg::Var;

namespace {

// Runs the step so many times, each on a tape of its own or from one compiled function.
void repeat(const Mode& mode, int steps, const std::function<void(int)>& step) {
  int i = 0;
  auto compiled = tg::compile([&](Var) { step(i); });
  for (; i < steps; ++i) {
    if (mode.compiled) {
      compiled(Tensor(0, mode.dtype));
    } else {
      const tg::Tape tape(mode.dtype);
      step(i);
    }
  }
}

// y = w x - m, where m is a running mean of the inputs.
struct Centring : tg::Module {
  Parameter w = register_parameter("w", Tensor(1.0)),
            m = register_parameter("running_mean", Tensor(0.0), Role::state);
  Var forward(tg::Arg x) const override {
    if (is_training()) m.assign(0.9 * m + 0.1 * mean(x));
    return w * x - m;
  }
};

}  // namespace

TEST_CASE("a float64 parameter moves in float64, whatever the inputs are") {
  for (const Mode& mode : all_modes) {
    CAPTURE(mode.name());
    const Parameter w(Tensor(1.0)), still(Tensor(0.1)), by_hand(Tensor(0.1));
    tg::Sgd slow({w}, {.lr = 1e-9}), idle({still}, {.lr = 0});
    repeat(mode, 1000, [&](int) {
      slow.minimize(w + 0), idle.minimize(square(still)), by_hand.assign(by_hand - 0);
    });
    CHECK(w.item() == Approx(0.999999).epsilon(1e-12));
    CHECK(still.item() == 0.1);
    CHECK(by_hand.item() == 0.1);
  }
  const Parameter w(Tensor(1.0));
  CHECK(tg::compile([&](Var x) { return w.assign(w + x), x * w; })(Tensor::ones({}, tg::f32))
            .dtype() == tg::f32);
}

TEST_CASE("what the loss does not reach is not stepped") {
  // PyTorch's weights after one step from 1, with the gradient 2.
  const auto [name, after] =
      GENERATE(table<std::string, double>({{"adam", 0.9}, {"adamw", 0.89}, {"momentum", 0.79}}));
  for (const Mode& mode : all_modes) {
    for (const bool own_gradients : {false, true}) {
      const Parameter w(Tensor(1, mode.dtype)), other(Tensor(1, mode.dtype));
      const auto optimizer =
          tg::make_optimizer({.optimizer = name, .lr = 0.1, .weight_decay = 0.1}, {w, other});
      repeat(mode, 20, [&](int i) {
        const Var loss = i == 0 ? square(w) + square(other) : square(other);
        own_gradients ? optimizer->step(grad(loss, optimizer->parameters()))
                      : optimizer->minimize(loss);
      });
      CAPTURE(name, mode.name());
      CHECK(w.item() == Approx(after).epsilon(1e-6));
    }
  }
}

TEST_CASE("a parameter that joins late takes Adam's first step, which is as long as the rate") {
  for (const Mode& mode : all_modes) {
    const Parameter late(Tensor(1, mode.dtype)), other(Tensor(1, mode.dtype));
    tg::Adam adam({late, other}, {.lr = 0.1});
    repeat(mode, 6, [&](int i) { adam.minimize(i == 5 ? square(late) : square(other)); });
    CHECK(late.item() == Approx(0.9).epsilon(1e-5));
  }
}

TEST_CASE("a compiled step that throws leaves its parameters alone") {
  for (const bool is_watched : {false, true}) {
    const Parameter w(list({1, 2}));
    auto step = tg::compile([&](Var index) { return w.assign(w + 1), gather(w, 0, index); });
    const auto watch = is_watched ? std::make_unique<tg::DetectAnomaly>() : nullptr;
    CHECK_THAT(error_of([&] { step(list({5})); }), Has("gather"));
    CHECK(w.value() == list({1, 2}));
    CHECK(step(list({1})) == list({3}));
    CHECK(w.value() == list({2, 3}));
  }
}

TEST_CASE("layers without a seed differ, and are the same from run to run") {
  const auto draws = [] {
    const tg::FreshSeeds as_in_a_new_program(0);
    const tg::Linear a(4, 4), b(4, 4);
    const tg::Dropout c(0.5), d(0.5);
    const tg::Tape tape;
    return std::vector{a.weight().value(), b.weight().value(), c(Tensor::ones({64})).value(),
                       d(Tensor::ones({64})).value()};
  };
  const std::vector<Tensor> first = draws();
  CHECK(first[0] != first[1]);
  CHECK(first[2] != first[3]);
  CHECK(first == draws());
}

TEST_CASE("a state dict carries a running mean, and one of weights alone still loads") {
  const Centring a, b;
  a.m.set(Tensor(0.25));
  b.load_state_dict(a.state_dict());
  CHECK(b.m.item() == 0.25);
  b.load_state_dict({{"w", Tensor(2.0)}});
  CHECK(b.w.item() == 2);
}

TEST_CASE("early stopping returns the network of the best epoch whole, even after divergence") {
  const bool diverges = GENERATE(false, true);
  const tg::Examples training{list({1, 2}), list({3, 6})}, held_out{list({1}), list({1.5})};
  Centring net;
  tg::Sgd sgd(net.parameters(), {.lr = 0.02});
  double lowest = HUGE_VAL;
  const auto note = [&](const tg::History& history) {
    lowest = std::min(lowest, history.validation_losses.back());
    if (diverges && history.epochs() == 12) sgd.lr = 1e200;
    return true;
  };
  const std::string error = error_of([&] {
    fit(net, sgd, tg::mse, training,
        {.epochs = 40, .validation = held_out, .patience = 20, .on_epoch = note});
  });
  CHECK_THAT(error, Has(diverges ? "diverged" : "no error"));
  CHECK(std::pow(net.predict(held_out.x)[0] - 1.5, 2) == Approx(lowest).epsilon(1e-9));
}

TEST_CASE("fit calls the user's code at every step, unless told not to") {
  const tg::Examples rows{Tensor::ones({50, 1}), Tensor::zeros({50, 1})};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    tg::Linear net(1, 1, {.bias = false, .init = tg::uniform_init(1, 1)});
    tg::Sgd sgd(net.parameters(), {.lr = 0.01});
    tg::Random coin(seed);
    int heads = 0;
    const auto loss = [&](Var y, Var) {  // w falls by the rate at each head
      const bool is_head = net.is_training() && coin.uniform() < 0.1;
      return heads += is_head, sum(y) * is_head;
    };
    fit(net, sgd, loss, rows, {.epochs = 4, .batch = 1});
    CHECK(heads > 5);
    CHECK(net.weight().item() == Approx(1 - 0.01 * heads));
  }
  int calls = 0;
  const auto counting = [&](tg::Arg x) { return ++calls, tanh(x); };
  for (const bool unchecked : {false, true}) {
    tg::Mlp net({1, 2, 1}, counting);
    tg::Sgd sgd(net.parameters());
    calls = 0;
    fit(net, sgd, tg::mse, rows, {.epochs = 4, .batch = 1, .replay_unchecked = unchecked});
    CHECK((unchecked ? calls < 20 : calls >= 200));
  }
}

TEST_CASE("a model with an output keeps its targets' units, unless it asks otherwise") {
  tg::Random random(1);
  const Tensor x = random.uniform({200, 1}, 0, 2);
  const Tensor counts = tg::compile([](Var v) { return round(exp(1 + v)); })(x);
  tg::Design poisson{.network = tg::mlp_network(),
                     .loss = [](Var z, Var t) { return mean(exp(z) - t * z); },
                     .output = tg::exp};
  const tg::Recipe recipe{.hidden = {}, .lr = 0.05};
  tg::Estimator model(poisson, recipe, {tg::Task::regress, 1, 1});
  model.fit({x, counts});
  CHECK(model.score({x, counts}).r2 > 0.99);
  {
    const tg::DetectAnomaly watch;
    CHECK_THAT(error_of([&] { model.outputs(Tensor({1, 1}, {1e6})); }), Has("exp made inf"));
  }
  poisson.target_scaling = tg::Scaling::min_max;
  tg::Estimator scaled(poisson, recipe, {tg::Task::regress, 1, 1});
  scaled.fit_scalers({x, counts});
  CHECK(scaled.target_scaler().offset[0] == 3);
}

TEST_CASE("a compiled update follows every change that an eager one does") {
  const auto trained = [](bool compiled) {
    tg::Random random(3);
    const tg::Parameter a(random.normal({3})), b(random.normal({3}));
    tg::Adam adam({a, b}, {.lr = 0.1});
    tg::Sgd sgd({a, b}, {.lr = 0.1});
    int swapped = 0, uses_b = 1, halves = 0, by_sgd = 0;
    const auto body = [&] {
      const tg::Var first = swapped ? b : a, second = swapped ? a : b;
      const tg::Var loss = sum(sin(first)) + (uses_b ? sum(square(second)) : tg::Var(0));
      if (halves) a.assign(0.5 * first);
      by_sgd ? sgd.minimize(loss) : adam.minimize(loss);
    };
    auto step = tg::compile(body);
    const std::function<void()> changes[] = {
        [&] { swapped ^= 1; },
        [&] { uses_b ^= 1; },
        [&] { halves ^= 1; },
        [&] { by_sgd ^= 1; },
        [&] { adam.lr *= 0.9; },
        [&] { adam.clip_norm = 1 - adam.clip_norm; },
        [&] { sgd.clip_value = 0.3 - sgd.clip_value; },
        [&] { b.freeze(!b.is_frozen()); },
        [&] { sgd = tg::Sgd({a, b}, {.lr = 0.1, .weight_decay = random.uniform()}); },
        [&] { adam = tg::Adam({a, b}, {.lr = 0.1, .beta1 = random.uniform()}); },
        [&] {  // as if b had sat out half of a step
          if (adam.state()[4].item() > adam.state().back().item() + 1)
            adam.state().back().set(tg::Tensor(adam.state().back().item() + 0.5));
        }};
    for (int i = 0; i < 400; ++i) {
      if (i % 3 == 0) changes[random.below(std::size(changes))]();
      const tg::Tape tape;
      compiled ? step() : body();
    }
    const tg::Tape tape;
    return tg::concat({tg::Var(a), b}).value();
  };
  CHECK(distance(trained(true), trained(false)) < 1e-9);
}

TEST_CASE("large weights move eagerly as small ones do") {
  const auto trained = [](std::size_t size) {
    const tg::Parameter w(tg::Tensor::full({size}, 0.7));
    tg::AdamW adam({w}, {.lr = 0.1});
    for (int i = 0; i < 5; ++i, adam.lr /= 2) {
      const tg::Tape tape;
      const tg::Var loss = sum(square(w));
      const double before = w.value()[0];
      adam.minimize(loss);
      CHECK(grad(loss, w).value()[0] == 2 * before);
      CHECK(tg::Var(w).value()[0] == w.value()[0]);
    }
    return w.value()[size - 1];
  };
  CHECK(trained(40'000) == Approx(trained(2)).epsilon(1e-14));
}

TEST_CASE("momentum moves a weight whose branch has lost, however long the tape") {
  for (const int padding : {0, 300}) {
    for (const bool by_where : {false, true}) {
      const tg::Parameter w(tg::Tensor(0.05));
      tg::Sgd sgd({w}, {.lr = 0.1, .momentum = 0.5});
      for (int step = 0; step < 3; ++step) {
        const tg::Tape tape;
        tg::Var loss = by_where ? where(w > 0, w, 0) : maximum(w, 0);
        for (int i = 0; i < padding; ++i) loss = loss * 1;
        sgd.minimize(loss);
      }
      CHECK(w.item() == Approx(0.05 - 0.1 * (1 + 0.5 + 0.25)));
    }
  }
}
