// Eager steps avoid copying large weights and moving their unused rows, which must change nothing.
#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/modes.hpp"

using tg::Parameter, tg::Tensor, tg::Var;

TEST_CASE("eager SGD on a few rows of a table equals the dense formula") {
  const tg::Shape shape =
      GENERATE(tg::Shape{20'000}, tg::Shape{20'000, 1}, tg::Shape{3000, 7}, tg::Shape{1000, 4, 5});
  const tg::Dtype stored = GENERATE(tg::f32, tg::f64), computed = GENERATE(tg::f32, tg::f64);
  const std::string way = GENERATE(as<std::string>{}, "plain", "clipped", "also whole", "masked");
  CAPTURE(shape, stored == tg::f32, computed == tg::f32, way);
  const Parameter table(tg::Random(1).uniform(shape, -1, 1, stored)), scale(Tensor(0.5, stored));
  tg::Sgd sgd({scale, table}, {.lr = 0.1});
  if (way == "clipped") sgd.clip_norm = 0.5;
  for (double step = 0; step < 4; ++step) {
    const tg::Tape tape(computed);
    const Tensor before = table.value();
    const Var old = table, first = index_select(old, 0, list({5, 999, 5, step})),
              second = index_select(old, 0, list({999, 100 + step}));
    CHECK(old.value().to_vector() == before.to(computed).to_vector());
    Var loss = scale * sum(square(first)) + sum(sin(second));
    if (way == "also whole") loss += mean(old);
    if (way == "masked") loss += sum(where(second > 0, sqrt(second), 0));
    const Var g = grad(loss, old), length = hypot(norm(g), grad(loss, scale));
    const Tensor expected = (old - 0.1 * g * (way == "clipped" ? 0.5 / length : 1.0)).value();
    sgd.minimize(loss);
    CHECK(distance(table.value(), expected, 1) < 1e-6);
    CHECK(old.value().to_vector() == before.to(computed).to_vector());
    CHECK(Var(table).value().to_vector() == table.value().to(computed).to_vector());
  }
}

TEST_CASE("an eager step on an embedding needs no room for a gradient of the whole") {
  const Parameter table(Tensor::ones({100'000, 8}));
  const tg::Tape tape;
  CHECK_THAT(error_of([&] { index_select(table, 0, list({-1})); }), Has("index"));
  tg::Sgd({table}, {.lr = 0.25}).minimize(sum(square(index_select(table, 0, list({7})))));
  CHECK(table.value()(7, 3) == 0.5);
  CHECK(tg::current_tape().used_bytes() < 100'000);
}

TEST_CASE("each tape sees a large parameter as it is, whatever changed it") {
  const Parameter w(Tensor::zeros({20'000, 1}));
  tg::Sgd sgd({w}, {.lr = 1});
  const auto total = [&](tg::Dtype dtype = tg::f64) {
    const tg::Tape tape(dtype);
    return sum(w).item();
  };
  const auto raise_row = [&](Var row) { sgd.minimize(-sum(index_select(w, 0, row))); };
  const auto raise_eagerly = [&](double row) {
    const tg::Tape tape;
    raise_row(row);
  };
  CHECK(total() == 0);
  w.set(Tensor::ones(w.shape()));
  CHECK(total() == 20'000);
  auto compiled = tg::compile(raise_row);
  compiled(Tensor(3.0));
  CHECK(total() == 20'001);
  compiled.replay_unchecked(Tensor(4.0));
  CHECK(total(tg::f32) == 20'002);
  {
    const tg::Tape outer;
    const Var old = w;
    raise_eagerly(5), raise_eagerly(6);  // on another tape's memory
    CHECK(sum(old).item() == 20'002);
  }
  CHECK(total() == 20'004);
  {
    const tg::Undo undo;
    raise_eagerly(7);
  }
  CHECK(total() == 20'004);
}

TEST_CASE("the large parameters that a tape reads count together against the memory limit") {
  const Parameter a(Tensor::ones({1 << 19})), b(Tensor::ones({1 << 19}));  // 4 MB each
  const std::size_t limit = tg::memory_limit.exchange(6 << 20);
  const tg::Tape tape;
  CHECK(sum(a).item() == 1 << 19);
  CHECK_THAT(error_of([&] { sum(b); }), Has("limit"));
  tg::memory_limit = limit;
}

TEST_CASE("a large eager Linear equals its formula, at second order and under where") {
  const tg::Linear layer(5, 70);
  const tg::Tape tape;
  const Var x = tg::Random(2).uniform({2, 40, 5}, -1, 1), w = layer.weight(), b = layer.bias();
  const auto derivatives = [&](Var y) {
    const auto first = grad(sum(where(y > 0, sqrt(y) * y, 0)), {x, w, b});
    const Var second = grad(sum(square(first[0])) + sum(square(first[2])), w);
    return tg::concat(
        {flatten(y), flatten(first[0]), flatten(first[1]), first[2], flatten(second)});
  };
  CHECK(distance(derivatives(layer(x)).value(), derivatives(matmul(x, w) + b).value()) < 1e-12);
  CHECK(std::isfinite(sum(derivatives(layer(x))).item()));
}
