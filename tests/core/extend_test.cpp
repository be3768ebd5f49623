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
Var reversed(Arg x) { return tg::opaque<Reversed>(x); }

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
