// Long scalar programs take a route of their own through the plan, and their sweeps are remembered.
#include <support/modes.hpp>

#include <tapegrad/tapegrad.hpp>

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

namespace {

// Single numbers, mostly from recent ones, with repeats, views, and tensors in between.
Vars scalar_program(std::uint64_t seed, Var point, const tg::Parameter& gain, double captured) {
  tg::Random random(seed);
  Vars v = unbind(point);
  v.push_back(gain);
  for (std::size_t n = seed % 10 == 0 ? 3000 : 5 + random.below(200); n > 0; --n) {
    const auto pick = [&] {
      return v[v.size() - 1 -
               random.below(random.below(3) ? std::min<std::size_t>(v.size(), 30) : v.size())];
    };
    const Var a = pick(), b = pick(), c = pick();
    const auto make = [&](std::uint64_t kind) -> Var {
      if (kind < 20) return (a + b * c) / 2;
      if (kind < 30) return (b * c - a) / 2;
      if (kind < 40) return 0.5 * (a - b * b);
      if (kind < 60) return sin(a);
      if (kind < 70) return where(a > b + 0.01234, c, captured * a);
      if (kind < 80) return a / (1 + exp(b)) * cos(c) / (1 + exp(b));
      if (kind < 90) return reshape(reshape(a, {1, 1}) * gain, {});
      if (kind < 98) return identity(a) * point[static_cast<int>(kind % 4)];
      return tanh(tg::stack({a, b, c}))[1] * mean(point * c);
    };
    v.push_back(make(random.below(100)));
  }
  const Var y = mean(tg::stack({v.end() - 5, v.end()}));
  const auto [by_point, by_gain] = grad(y, {point, gain});
  return {y, by_point, by_gain, v[v.size() / 2], grad(sum(square(by_point)), point)};
}

double slope_of_rule = 1;
struct Changeable {
  static constexpr auto name = "changeable";
  static auto value(auto x) { return x; }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return slope_of_rule * g; }
};

// Loops whose steps read earlier lists forwards, backwards, shifted, by strides or at one place.
Vars looping_program(std::uint64_t seed, Var point, double captured) {
  tg::Random random(seed);
  std::vector<Vars> lists{unbind(point)};
  const std::size_t count = point.size();
  const auto reader = [&] {
    const std::size_t stride = std::array{1UZ, 1UZ, count - 1, 0UZ, 3UZ}[random.below(5)];
    return [&, stride, list = random.below(lists.size()), shift = random.below(3)](std::size_t i) {
      return lists[list][(i * stride + shift) % count];
    };
  };
  Var total;
  for (int loop = 0; loop < 6; ++loop) {
    const auto a = reader(), b = reader();
    const std::size_t kind = random.below(6);
    Vars next;
    for (Var running = a(0); next.size() < count;) {
      const Var x = a(next.size()), y = b(next.size());
      if (kind == 0) next.push_back(captured * x * y - 0.5 * y);
      if (kind == 1) next.push_back(tanh(x + y) / (2 + x * x));
      if (kind == 2) next.push_back(where(x > 0, sin(y), fma(x, y, captured)));
      if (kind == 3) next.push_back(running = maximum(running, x));
      if (kind == 4) next.push_back(running = 0.5 * running + 0.25 * y);
      if (kind == 5) next.push_back(next.size() % 3 == 0 ? -x : exp(-y * y));
      total += next.back() / static_cast<double>(count);
    }
    lists.push_back(next);
  }
  return {total, stack(lists[3]), grad(total, point), stack(grad(total, lists[0]))};
}

void check_same_as_eager(const std::vector<Tensor>& results, const auto& f, const Tensor& point) {
  const auto expected = Mode{false, point.dtype()}.run([&] { return f(point); });
  for (std::size_t i = 0; i < results.size(); ++i) {
    CAPTURE(i);
    CHECK(distance(results[i], expected[i], 1) < (point.dtype() == tg::f32 ? 1e-4 : 1e-12));
  }
}

}  // namespace

TEST_CASE("scalar programs give the same compiled as eagerly, call after call") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const tg::Dtype dtype = seed % 3 == 2 ? tg::f32 : tg::f64;
    const tg::Parameter gain(Tensor(0.9, dtype));
    double captured = 0.5;
    std::uint64_t program = seed;
    const auto f = [&](Var point) { return scalar_program(program, point, gain, captured); };
    auto compiled = tg::compile(f);
    for (const int call : {0, 1, 2, 3, 4}) {
      program = seed + (call == 3), captured -= 0.1;
      const Tensor point = tg::Random(seed, call).uniform({4}, -1, 1).to(dtype);
      CAPTURE(seed, call);
      check_same_as_eager(compiled(point), f, point);
    }
  }
}

TEST_CASE("loops over many numbers give the same compiled as eagerly, call after call") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const tg::Dtype dtype = seed % 3 == 2 ? tg::f32 : tg::f64;
    const std::size_t count = seed == 0 ? 9000 : 2 + tg::Random(seed).below(150);
    double captured = 0.5;
    const auto f = [&](Var point) { return looping_program(seed, point, captured); };
    auto compiled = tg::compile(f);
    for (const int call : {0, 1, 2, 3}) {
      if (call == 2) captured = 0.3;
      const Tensor point = tg::Random(seed, call).uniform({count}, -1, 1).to(dtype);
      CAPTURE(seed, call);
      check_same_as_eager(compiled(point), f, point);
    }
  }
}

TEST_CASE("a captured number is never stale, whatever the calls before it did") {
  double captured = 0;
  int which = 0;
  bool throws = false;
  auto f = tg::compile([&](Var a, Var b) {
    const Var y = unbind(which == 0 ? a : b).back() * captured;
    const Var slope = grad(y * y, which == 0 ? a : b);
    if (throws) throw tg::Error("on purpose");
    return y + sum(slope);
  });
  tg::Random random(1);
  for (int call = 0; call < 200; ++call) {
    if (random.below(2) == 0) captured = static_cast<double>(random.below(3));
    if (random.below(4) == 0) which = 1 - which;
    throws = random.below(5) == 0;
    const auto result = [&] { return f(list({1, 2}), list({3, 4, 5})).item(); };
    if (throws) {
      CHECK_THROWS(result());
    } else {
      CHECK(result() == (which == 0 ? 2 : 5) * (captured + 2 * captured * captured));
    }
  }
}

TEST_CASE("a change anywhere in a long scalar program is seen") {
  constexpr std::size_t length = 700;
  std::size_t at = 0, change = 0;
  const auto program = [&](Var x) {
    Var total;
    for (std::size_t i = 0; i < length; ++i) {
      const std::size_t here = i == at ? change : 0;
      const Var term = x[here == 1 ? 0 : 1] * (here == 2 ? 3.0 : 2.0);
      total = here == 3 ? total - term : total + term;
    }
    return Vars{total, grad(total, x)};
  };
  auto f = tg::compile(program);
  tg::Random random(1);
  for (int call = 0; call < 100; ++call) {
    if (random.below(3) == 0) at = random.below(length);
    change = random.below(4);
    const double first = change == 1 ? 2 : 0;
    const double second = 2.0 * (length - 1) + std::array{2, 0, 3, -2}[change];
    CHECK(f(list({5, 7})) == std::vector{Tensor(5 * first + 7 * second), list({first, second})});
  }
}

TEST_CASE("a change to a lone tensor op among scalar ones is seen, wherever it lies") {
  for (int before = 490; before < 520; ++before) {
    int start = 0;
    auto f = tg::compile([&](Var x) {
      Var y = x[0];
      for (int i = 0; i < before; ++i) y = y * y;
      return Vars{y, slice(x, 0, start, start + 2)};
    });
    for (const int each : {0, 0, 0, 1}) {
      start = each;
      CHECK(f(list({1, 2, 3}))[1] == list({1. + each, 2. + each}));
    }
  }
}

TEST_CASE("equal literals stay right from one stretch of scalar code to the next") {
  expect(
      [] {
        const Var x = 0.3, v = list({1, 2});
        const auto one = [&] { return tg::grad([](Var z) { return z; })(x); };
        const Var b = one(), a = one(), c = one();
        const auto stretch = [&](Var z) {
          for (int i = 0; i < 20; ++i) z = z * x / x;
          return v * z;
        };
        return Vars{stretch(sum(stretch(x + b + a)) + c + b), v + a};
      },
      {list({8.9, 17.8}), list({2, 3})});
}

TEST_CASE("a remembered sweep is never stale") {
  int which = 0;
  bool throws = false;
  auto f = tg::compile([&](Var a, Var b) {
    const Var y = a * a * b, slope = grad(y, which == 0 ? a : b);
    if (throws) throw tg::Error(to_string(exp(grad(slope, a))));
    return Vars{slope, grad(slope, a), grad(tg::elementwise<Changeable>(slope), a)};
  });
  const auto results = [&] { return f(3, 5); };
  for (int round = 0; round < 2; ++round) {
    which = 0, slope_of_rule = 1;
    CHECK(results() == numbers({30, 10, 10}));
    CHECK(results() == numbers({30, 10, 10}));
    slope_of_rule = 2;
    CHECK(results() == numbers({30, 10, 20}));
    which = 1, throws = true;
    CHECK_THROWS(results());
    which = 0, throws = false;
    CHECK(results() == numbers({30, 10, 20}));
    which = 1;
    CHECK(results() == numbers({9, 6, 12}));
  }
}

namespace {
// Its rule is written in one of several ways, each of which gives g * factor.
struct Moody {
  static constexpr auto name = "moody";
  static inline int way = 0;
  static inline double factor = 1;
  static inline const tg::Parameter* two = nullptr;
  static auto value(auto x) { return x; }
  static Var vjp(Var g, Var /*y*/, Var x) {
    if (way == 1) return g * factor + 0 * x;
    if (way == 2) return g * *two * (factor / 2);
    if (way == 3) return g * sum(Var(list({factor, 0})));
    if (way == 4) return g * sum(tg::broadcast_to(1, {static_cast<std::size_t>(factor)}));
    return g * factor;
  }
};
}  // namespace

TEST_CASE("a user's rule is followed through any change, in a sweep, a loop and a large Jacobian") {
  const tg::Parameter two(Tensor(2.0));
  Moody::two = &two;
  const auto twice = [](Var x) { return tg::elementwise<Moody>(3 * tg::elementwise<Moody>(x)); };
  auto f = tg::compile([&](Var x) {
    return Vars{grad(twice(x[0]), x)[0], grad(sum(tg::iterate(twice, x, 3)), x)[1],
                trace(jacobian(twice(x), x))};
  });
  tg::Random random(1);
  for (int call = 0; call < 150; ++call) {
    if (random.below(3) == 0) Moody::way = static_cast<int>(random.below(5));
    if (random.below(4) == 0) Moody::factor = static_cast<double>(1 + random.below(2));
    const double slope = 3 * Moody::factor * Moody::factor;
    CHECK(f(Tensor::ones({40})) == numbers({slope, slope * slope * slope, 40 * slope}));
  }
}

TEST_CASE("a compiled Hessian of many rows follows what its function captures") {
  double k = 0;
  auto f = tg::compile([&](Var x) { return trace(hessian(k * sum(x * x * x), x)); });
  for (const double each : {1, 1, 1, 2, 2})
    CHECK(f(Tensor::full({40}, k = each)).item() == 240 * each * each);
}

TEST_CASE("planning obeys the memory limit") {
  const auto chain = [](Var x) {
    for (int i = 0; i < 20'000; ++i) x = sin(x);
    return x;
  };
  const std::size_t limit = tg::memory_limit.exchange(6 << 20);
  CHECK(tg::compile(chain)(0).item() == 0);
  CHECK_THAT(error_of([&] { tg::compile(chain)(list({1, 2})); }), Has("limit of 6 MB"));
  tg::memory_limit = limit;
}
