#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"

using tg::Tensor;
using tg::Var;

TEST_CASE("a compiled function sees the current value of what it captures") {
  double lr = 0.25;
  bool doubled = false;
  Tensor offset({2}, {0, 0});
  auto f = tg::compile([&](Var w) { return (doubled ? 2 * w : w) - lr + offset; });
  const Tensor w({2}, {1, 2});
  CHECK(f(w).to_vector() == std::vector{0.75, 1.75});
  lr = 0.5;
  CHECK(f(w).to_vector() == std::vector{0.5, 1.5});
  doubled = true;
  CHECK(f(w).to_vector() == std::vector{1.5, 3.5});
  offset.mutable_values<double>()[1] = 10;
  CHECK(f(w).to_vector() == std::vector{1.5, 13.5});
  CHECK(f(Tensor::ones({3, 1})).shape() == tg::Shape{3, 2});

  f(w);
  lr = 100;
  CHECK(f.replay_unchecked(w).to_vector() == std::vector{1.5, 13.5});
}

TEST_CASE("results are never overwritten") {
  auto f = tg::compile([](Var x) { return std::pair{x * 2, sum(x)}; });
  std::vector<std::array<Tensor, 2>> results;
  for (int i = 0; i < 4; ++i) results.push_back(f.replay_unchecked(Tensor::full({3}, i)));
  for (int i = 0; i < 4; ++i) {
    CHECK(results[i][0] == Tensor::full({3}, 2 * i));
    CHECK(results[i][1].item() == 3 * i);
  }
}

TEST_CASE("precision follows the inputs, and parameters keep their own") {
  const tg::Parameter w(Tensor({2}, {1, 0.1}));
  auto f = tg::compile([&](Var x, Var scale) {
    w.assign(w * scale);
    return x + w;
  });
  CHECK(f(Tensor::zeros({2}, tg::f32), 2.0) == Tensor({2}, {2, 0.2}, tg::f32));
  CHECK(w.value() == Tensor({2}, {2, 0.2}));
  CHECK(f(Tensor::zeros({2}), 1).dtype() == tg::f64);
}

TEST_CASE("updates read the old values, whatever their order") {
  const tg::Shape shape = GENERATE(tg::Shape{}, tg::Shape{3}, tg::Shape{100, 20});
  const tg::Parameter a(Tensor::full(shape, 1)), b(Tensor::full(shape, 2)),
      c(Tensor::full(shape, 3));
  auto step = tg::compile([&] {
    const Var old_a = a, old_b = b, old_c = c;
    a.assign(old_b);
    b.assign(old_a);
    c.assign(old_c + 1);
    c.assign(c * 2);
    return std::tuple{old_a, old_c * 10, Var(c)};
  });
  const auto [old_a, scaled, new_c] = step();
  CHECK(old_a == Tensor::full(shape, 1));
  CHECK(scaled == Tensor::full(shape, 30));
  CHECK(new_c == Tensor::full(shape, 8));
  CHECK(a.value() == Tensor::full(shape, 2));
  CHECK(b.value() == Tensor::full(shape, 1));
  CHECK(c.value() == Tensor::full(shape, 8));
}

TEST_CASE("assigning twice does not hide a parameter from its gradient") {
  const tg::Parameter w(Tensor(3.0));
  auto f = tg::compile([&] {
    const Var y = square(w);
    w.assign(1);
    w.assign(2);
    return grad(y + 1, w);
  });
  CHECK(f().item() == 6);
  CHECK(w.value().item() == 2);
}

TEST_CASE("reading a value while recording says what to do") {
  auto branching = tg::compile([](Var x) { return x > 0 ? x : -x; });
  CHECK_THAT(error_of([&] { branching(1.0); }), Has("where(condition, a, b)"));
}

TEST_CASE("a float32 parameter rounds what a float64 step assigns to it") {
  const tg::Shape shape = GENERATE(tg::Shape{}, tg::Shape{3}, tg::Shape{100, 5});
  const tg::Parameter w(Tensor::zeros(shape, tg::f32));
  auto f = tg::compile([&](Var x) {
    w.assign(x / 10);
    return Var(w);
  });
  CHECK(f(Tensor::ones(shape)) == Tensor::full(shape, 0.1F));
}

TEST_CASE("a compiled function cannot reach a parameter behind its own back") {
  const tg::Parameter w(Tensor(1.0), "w");
  auto twice = tg::compile([&] { return 2 * w; });
  auto advance = tg::compile([&] { w.assign(w + 1); });
  CHECK(tg::compile([&] { return Var(twice()) + w.item(); })().item() == 3);
  CHECK_THAT(error_of(tg::compile([&] { advance(); })), Has("would not be replayed"));
  CHECK_THAT(error_of(tg::compile([&] { w.assign(5), w.item(); })), Has("'w' has no new value"));
  CHECK_THAT(error_of(tg::compile([&] { w.assign(5), twice(); })), Has("'w' has no new value"));
  const auto branching = [&] { return square(w - (w.item() < 2 ? 3 : 4)); };
  CHECK(tg::lbfgs({w}, branching).converged());
  CHECK(w.item() == Approx(4));
}

TEST_CASE("Adam counts a step that a parameter sits out within one compiled call") {
  const tg::Parameter a(Tensor(1.0)), b(Tensor(1.0));
  tg::Adam adam({a, b}, {.lr = 0.1});
  tg::compile([&] {
    for (const bool frozen : {true, false}) {
      b.freeze(frozen);
      adam.minimize(a * a + b * b);
    }
  })();
  CHECK(b.item() == Approx(0.9));  // a first step has the length of the rate
}

TEST_CASE("a step that throws leaves the weights as they were") {
  const std::size_t rows = GENERATE(4, 4000);
  tg::Mlp net({8, 32, 3}, tg::relu);
  tg::Adam adam(net.parameters());
  auto step =
      tg::compile([&](Var x, Var classes) { adam.minimize(cross_entropy(net(x), classes)); });
  const Tensor x = tg::Random(1).normal({rows, 8});
  Tensor classes = Tensor::zeros({rows});
  classes.mutable_values<double>()[rows - 1] = 3;
  const tg::StateDict before = net.state_dict();
  CHECK_THAT(error_of([&] { step(x, classes); }), Has("3 is not a whole number from 0 to 2"));
  CHECK(net.state_dict() == before);
  for (const tg::Parameter& state : adam.state())
    CHECK(state.value() == Tensor::zeros(state.shape()));
  step(x, Tensor::zeros({rows}));
  CHECK(net.state_dict() != before);
}

TEST_CASE("networks of any shape train alike eager and compiled, on any number of threads") {
  tg::Random random(GENERATE(range(0, 40)));
  const std::size_t batch = std::array{1, 2, 7, 32, 33, 100, 700}[random.below(7)];
  std::vector<std::size_t> sizes(2 + random.below(3));
  for (std::size_t& size : sizes) size = std::array{1, 2, 5, 16, 17, 33, 64, 100}[random.below(8)];
  const Tensor x = random.normal({batch, sizes[0]}), t = random.normal({batch, sizes.back()});
  const bool plain = random.below(2) == 0, curvature = random.below(3) == 0;
  CAPTURE(batch, sizes, plain, curvature);

  const auto train = [&](bool compiled, std::size_t threads) {
    tg::set_num_threads(threads);
    tg::Mlp net(sizes, tg::tanh, {.seed = 1, .dropout = plain ? 0 : 0.2});
    tg::Sgd sgd(net.parameters(), {.lr = 0.05, .momentum = plain ? 0 : 0.5});
    const auto body = [&](Var input, Var target) {
      const Var y = net(input);
      Var loss = mse(y, target);
      if (curvature) loss += 0.01 * mean(square(grad(sum(grad(sum(y), input)), input)));
      sgd.minimize(loss);
    };
    auto step = tg::compile(body);
    for (int i = 0; i < 3; ++i) {
      const tg::Tape tape;
      compiled ? step(x, t) : body(x, t);
    }
    tg::set_num_threads(0);
    return net.state_dict();
  };
  const tg::StateDict eager = train(false, 2), one = train(true, 1);
  CHECK(train(true, 3) == one);
  for (const auto& [name, value] : eager) CHECK(distance(one.at(name), value) < 1e-12);
}
