// The four ways to add an op, from outside the library.
#include <support/modes.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/ops/all.hpp>

using tg::Arg, tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

namespace {

Var softsign(Arg x) { return x / (1 + abs(x)); }

// a + t (b - a).
struct Lerp {
  static constexpr auto name = "lerp";
  template <class V>
  static V value(V a, V b, V t) {
    return a + t * (b - a);
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var a, Var b, Var t) {
    return g * (wrt == 0 ? 1 - t : wrt == 1 ? t : b - a);
  }
};
Var mix(Arg a, Arg b, Arg t) { return tg::elementwise<Lerp>(a, b, t); }

// -x log x. At 0 the composition has slope 0; this rule gives the true one, infinity.
struct Entropy {
  static constexpr auto name = "entropy";
  static Var forward(Var x) { return where(x == 0, 0, -x * log(x)); }
  static Var vjp(Var g, Var /*y*/, Var x) { return -g * (log(x) + 1); }
};
Var entropy(Arg x) { return tg::composed<Entropy>(x); }

Var reversed(Arg x);
struct Reversed {
  static constexpr auto name = "reversed";
  static tg::Shape shape(tg::Shape x) { return x; }
  template <class T>
  static void kernel(tg::Array<T> y, tg::Array<const T> x) {
    std::reverse_copy(x.begin(), x.end(), y.begin());
  }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return reversed(g); }
};
Var reversed(Arg x) { return tg::opaque<Reversed>(Var(x)); }

// The squared distance from each row of a matrix to a point.
struct Distances {
  static constexpr auto name = "distances";
  static tg::Shape shape(tg::Shape rows, tg::Shape /*point*/) { return {rows[0]}; }
  template <class T>
  static void kernel(tg::Array<T> y, tg::Array<const T> rows, tg::Array<const T> point) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const T gap = rows[i] - point[i % point.size()];
      y[i / point.size()] += gap * gap;
    }
  }
  static Var vjp(int wrt, Var g, Var /*y*/, Var rows, Var point) {
    return (wrt == 0 ? 2 : -2) * unsqueeze(g, 1) * (rows - point);
  }
};
Var distances(Arg rows, Arg point) { return tg::opaque<Distances>(rows, point); }

// x^n, by multiplying.
struct Power {
  static constexpr auto name = "power";
  int n;
  auto value(auto x) const {
    auto y = x;
    for (int i = 1; i < n; ++i) y *= x;
    return y;
  }
  auto vjp(auto g, auto /*y*/, auto x) const { return n == 1 ? g : g * n * Power{n - 1}.value(x); }
};
Var power(Arg x, int n) { return tg::elementwise(Power{n}, x); }

// max(x, 0)^2 / 2, with one spelling in both places.
struct HalfSquare {
  static constexpr auto name = "half_square";
  static auto value(auto x) { return square(max(x, 0)) / 2; }
  static auto vjp(auto g, auto /*y*/, auto x) { return g * max(x, 0); }
};

// The rule of F for input k, on each number type, gives what the tape gives.
template <class F, std::size_t Count>
void require_one_rule() {
  const tg::Tape tape;
  Vars x;
  for (const double at : {0.3, 0.8, 1.7, 0.4, 0.6, 0.2})
    x.emplace_back(std::is_same_v<F, tg::Acosh> ? 1 + at : at);
  const Var y = tg::call_with_each<Count>([](auto... each) { return tg::elementwise<F>(each...); },
                                          [&](std::size_t i) { return x[i]; });
  for (int k = 0; k < static_cast<int>(Count); ++k) {
    const auto on = [&]<class V>(V g) {
      const auto rule = [&](auto... each) -> V {
        if constexpr (Count == 1)
          return F::vjp(g, V(y.item()), each...);
        else
          return F::vjp(k, g, V(y.item()), each...);
      };
      return tg::call_with_each<Count>(rule, [&](std::size_t i) { return V(x[i].item()); }).first();
    };
    const double expected = vjp(y, x[k], 1.5).item();
    INFO(F::name << ", input " << k);
    CHECK(on(tg::Pack<double, 1>(1.5)) == Approx(expected).epsilon(1e-13));
    CHECK(on(tg::Pack<float>(1.5)) == Approx(expected).epsilon(1e-5));
  }
}
template <std::size_t Count, class... F>
void require_one_rule_each() {
  (require_one_rule<F, Count>(), ...);
}

// Its rule forgets to broadcast.
struct Total {
  static constexpr auto name = "total";
  static Var forward(Var x) { return sum(x); }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return g; }
};

}  // namespace

TEST_CASE("each kind of op works eager, compiled and at higher order") {
  struct Row {
    Var (*f)(Arg);
    std::vector<double> orders;  // at 2
  };
  const double ln2 = std::numbers::ln2;
  const Row rows[] = {
      {softsign, {2. / 3, 1. / 9, -2. / 27, 2. / 27}},
      {[](Arg x) { return mix(1, x * x, x); }, {7, 11, 12, 6}},
      {[](Arg x) { return power(x, 3) - power(x, 2); }, {4, 8, 10, 6}},
      {entropy, {-2 * ln2, -ln2 - 1, -0.5, 0.25}},
      {[](Arg x) { return reversed(x * x) * x; }, {8, 12, 12, 6}},
  };
  for (const Row& row : rows) {
    for (const tg::Shape& shape : {tg::Shape{}, tg::Shape{7}, tg::Shape{3, 17}}) {
      const auto derivatives = [&] {
        const Var x = Tensor::full(shape, 2);
        Vars all{row.f(x)};
        while (all.size() < 4) all.push_back(grad(sum(all.back()), x));
        return all;
      };
      expect(derivatives, numbers(row.orders));
    }
    CHECK_THAT(tg::check_gradients(row.f, {list({0.5, 1, 3})}), tg::GradientsAgree());
  }
}

TEST_CASE("ops of several inputs broadcast, or follow their own shape rule") {
  const Tensor rows({3, 2}, {0, 0, 1, 2, 4, 6}), point = list({1, 2});
  expect(
      [&] {
        const Var p = point, d = distances(rows, p);
        return Vars{d, grad(sum(d), p), hessian(sum(d), p), reversed(rows)};
      },
      {list({5, 0, 25}), list({-4, -4}), Tensor({2, 2}, {6, 0, 0, 6}),
       Tensor({3, 2}, {6, 4, 2, 1, 0, 0})});
  CHECK_THAT(tg::check_gradients(distances, {rows, point}), tg::GradientsAgree());
  CHECK_THAT(tg::check_gradients(mix, {rows, point, Tensor(0.3)}), tg::GradientsAgree());
}

TEST_CASE("a custom derivative replaces that of the composition") {
  expect(
      [] {
        const Var x = list({0, 1});
        return Vars{entropy(x), grad(sum(entropy(x)), x)};
      },
      {list({0, 0}), list({HUGE_VAL, -1})});
}

TEST_CASE("a rule that returns the wrong shape is named") {
  const tg::Tape tape;
  const Var x = list({1, 2});
  CHECK_THAT(error_of([&] { grad(tg::composed<Total>(Arg(x)), x); }),
             Has("total: its vjp returned shape [] for an input of shape [2]"));
}

TEST_CASE("a compiled function follows an op's settings") {
  int n = 2;
  auto f = tg::compile([&](Var x) { return power(x, n); });
  CHECK(f(list({2, 3})) == list({4, 9}));
  n = 3;
  CHECK(f(list({2, 3})) == list({8, 27}));
  CHECK(f(2.0).item() == 8);
}

TEST_CASE("max(x, 0) means the same in a value and in a rule") {
  expect(
      [] {
        const Var x = Tensor({2, 2}, {-1, 2, 3, -4}), y = tg::elementwise<HalfSquare>(x);
        return Vars{y, grad(sum(y), x), max(x, 0)};
      },
      {Tensor({2, 2}, {0, 2, 4.5, 0}), Tensor({2, 2}, {0, 2, 3, 0}), list({3, 2})});
}

TEST_CASE("each built-in rule is written once, for nodes, numbers and vectors") {
  using namespace tg;
  require_one_rule_each<1, Negate, Square, Erf, Erfc, Exp, Exp2, Expm1, Log, Log2, Log10, Log1p,
                        Silu, NormalCdf, Tanh, Sinh, Cosh, Asinh, Acosh, Atanh, Step, Sign, Abs,
                        Floor, Ceil, Trunc, Round, Sqrt, Cbrt, Relu, Elu, Sigmoid, Softplus, Sin,
                        Cos, Tan, Asin, Acos, Atan>();
  require_one_rule_each<2, Add, Subtract, Multiply, Divide, Less, LessEqual, Equal, NotEqual,
                        Maximum, Minimum, Fmod, Copysign, Pow, Hypot, LeakyRelu, Logaddexp,
                        Atan2>();
  require_one_rule_each<3, Where, Fma, Clamp>();
  require_one_rule_each<4, Decay, DecaySquared>();
  require_one_rule_each<6, RmsStep>();
}

TEST_CASE("what a writer of ops reaches for") {
  const tg::Tape tape;
  const Tensor t({2, 3}, {1, 2, 3, 4, 5, 6});
  const Var x = t;
  CHECK(t(1, 2) == 6);
  CHECK(x[1][-1].item() == 6);
  CHECK(((x[0] > 1) - (x[0] < 3)).value() == list({-1, 0, 1}));
  CHECK_THAT(error_of([&] { t(0, 3); }), Has("index 3 is outside axis 1"));
  CHECK_THAT(error_of([&] { reshape(x, {1, 1, 1, 2, 3}); }), Has("at most 4 axes, not 5"));
  CHECK(tg::Parameter().shape().size() == 0);
}
