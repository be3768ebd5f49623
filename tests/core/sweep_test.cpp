#include <support/modes.hpp>

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/all.hpp>

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

TEST_CASE("gradients are summed over broadcast axes") {
  expect(
      [] {
        const Var a = Tensor::ones({2, 1}), b = Tensor::ones({3}), c = Tensor::ones({4, 1, 1, 1});
        const auto [da, db] = grad(sum(a + b), {a, b});
        return Vars{da, db, grad(sum(a * b * c), c), grad(sum(a * b * c), a)};
      },
      {Tensor::full({2, 1}, 3), list({2, 2, 2}), Tensor::full({4, 1, 1, 1}, 6),
       Tensor::full({2, 1}, 12)});
}

TEST_CASE("shared values, repeated sweeps and unconnected inputs") {
  expect(
      [] {
        const Var x = 3.0, h = x * x, loss = h * h + h, w = 2.0, y = square(3 * w);
        return Vars{loss,
                    grad(loss, x),
                    grad(grad(loss, x), x),
                    grad(loss, h),
                    grad(y, w),
                    grad(y, w),
                    grad(y, x),
                    grad(x, y),
                    grad(x, x),
                    grad(y, Var(list({1, 2}))),
                    grad(w * stop_gradient(w), w)};
      },
      numbers({90, 114, 110, 19, 36, 36, 0, 0, 1, 0, 2}));
}

TEST_CASE("equal constants are different variables") {
  expect(
      [] {
        const Var a = tg::variable(2.0), b = tg::variable(2.0);
        return grad(a * a * b * 2.0, Vars{a, b});
      },
      numbers({16, 8}));
}

TEST_CASE("nested derivatives of functions do not confuse their variables") {
  expect(
      [] {
        // d/dx (x * d/dy (x + y)) is 1, even at y = x.
        const auto outer = [](Var x) { return x * tg::grad([&](Var y) { return x + y; })(x); };
        const auto [value, slope] = tg::value_and_grad([](Var x) { return x * x * x; })(2.0);
        return Vars{tg::grad(outer)(1.0), value, slope, tg::grad(tg::grad(tg::grad(tg::sin)))(0.0)};
      },
      numbers({1, 8, 12, -1}));
}

TEST_CASE("vjp, jvp, jacobian, hessian and hvp match hand formulas") {
  expect(
      [] {
        const Var x = list({2, 3}), a = select(x, 0, 0), b = select(x, 0, 1);
        const Var y = tg::stack({a * b, a * a, b}), tall = tg::concat({y, x}), s = a * a * b;
        return Vars{jacobian(y, x),
                    jacobian(tall, x),
                    vjp(y, x, list({1, 2, 3})),
                    jvp(y, x, list({1, -1})),
                    hessian(s, x),
                    hvp(s, x, list({1, 2})),
                    jacobian(y, a),
                    grad(sum(jvp(y, x, list({1, 0}))), x),
                    jacobian(outer(x, x), x),
                    hessian(sum(x), x)};
      },
      {Tensor({3, 2}, {3, 2, 4, 0, 0, 1}), Tensor({5, 2}, {3, 2, 4, 0, 0, 1, 1, 0, 0, 1}),
       list({11, 5}), list({1, 4, -1}), Tensor({2, 2}, {6, 4, 4, 0}), list({14, 4}),
       list({3, 4, 0}), list({2, 1}), Tensor({2, 2, 2}, {4, 0, 3, 2, 3, 2, 0, 6}),
       Tensor::zeros({2, 2})});
}

TEST_CASE("a gradient is taken at the value that the result saw, whatever was read since") {
  expect(
      [] {
        const tg::Parameter w(tg::Tensor(3.0)), other(tg::Tensor(1.0));
        const tg::Var before = w * w, unrelated = 2 * other;
        w.assign(5);
        const tg::Var after = w * w;
        return std::vector{grad(2 * before, w), grad(2 * after, w), grad(2 * unrelated, w)};
      },
      numbers({12, 20, 0}));
}

TEST_CASE("the gradient through unbind stays small for a long vector") {
  const std::size_t limit = tg::memory_limit.exchange(200 << 20);
  const tg::Tensor point = tg::Random(1).normal({20'001});
  const tg::Tape tape;
  const tg::Var x = point;
  tg::Var total;
  for (const tg::Var element : unbind(x)) total += 0.5 * square(element);
  CHECK(grad(total, x).value() == point);
  tg::memory_limit = limit;
}

TEST_CASE("every kind of derivative is taken at the value that the result saw") {
  expect(
      [] {
        const tg::Parameter w(Tensor(3.0));
        const Var loss = w * w;
        w.assign(w - 0.1 * grad(loss, w));
        return Vars{jacobian(loss, w), vjp(loss, w, 1), jvp(loss, w, 1),
                    hessian(loss, w),  hvp(loss, w, 1), grad(loss, {w, w})[1]};
      },
      numbers({6, 6, 6, 2, 2, 6}));
}

TEST_CASE("an op that changes nothing still makes a node of its own") {
  const tg::Generator noise;
  const std::function<Var(Var)> ops[] = {[](Var x) { return sum(x, 0, true); },
                                         [](Var x) { return max(x, 0, true); },
                                         [](Var x) { return prod(x, 0, true); },
                                         [](Var x) { return cumsum(x, 0); },
                                         [](Var x) { return reshape(x, {1}); },
                                         [](Var x) { return flatten(x); },
                                         [](Var x) { return broadcast_to(x, {1}); },
                                         [](Var x) { return sum_to(x, {1}); },
                                         [](Var x) { return permute(x, {0}); },
                                         [](Var x) { return transpose(x); },
                                         [](Var x) { return +x; },
                                         [&](Var x) { return dropout(x, 0, noise); },
                                         [](Var x) { return vjp(x, x, x); }};
  for (const auto& op : ops) {
    CAPTURE(&op - ops);
    expect(
        [&] {
          const Var x = list({3}), h = op(x);
          return Vars{grad(sum(x * h), h)};
        },
        {list({3})});
  }
}

template <class X>
concept CanBeDifferentiatedBy = requires(Var y, X x) { grad(y, x); } || requires(Var y, X x) {
  grad(y, {x, x});
} || requires(Var y, X x) { jacobian(y, x); } || requires(Var y, X x) { vjp(y, x, y); };
template <class V>
concept CanBeForged = requires { V{2, 3}; } || requires { V(2U, 3U); };
static_assert(CanBeDifferentiatedBy<Var> && !CanBeDifferentiatedBy<Tensor> &&
              !CanBeDifferentiatedBy<double>);
static_assert(!CanBeForged<Var> && !CanBeForged<tg::Handle>);

TEST_CASE("variables that are one node, or none, are refused") {
  for (const Mode& mode : all_modes) {
    for (const bool is_empty : {false, true}) {
      const auto gradients = [&] {
        Vars x(2, 1.0);
        if (is_empty) x[0] = {};
        return grad(5 * x[0] + x[1], x);
      };
      CHECK_THAT(error_of([&] { mode.run(gradients); }),
                 Has("tg::variable") && Has("sweep_test.cpp"));
    }
  }
}

struct Doubled {
  static constexpr auto name = "doubled_log";
  static Var forward(Var x) { return 2 * log(x); }
  static Var vjp(Var g, Var /*y*/, Var x) { return 2 * g / x; }
};

TEST_CASE("a row or column that is masked whole leaks nothing") {
  expect(
      [] {
        const Var x = Tensor({2, 2}, {1, 2, NAN, 3}), w = list({1, 1}), at = list({0, 4});
        const auto known = [](Var y) { return sum(where(isnan(y), 0, y)); };
        const Var squares = known(square(matmul(x, w))), batch = reshape(x, {1, 2, 2});
        return Vars{grad(known(matmul(x, w)), w),
                    grad(known(matmul(w, transpose(x))), w),
                    grad(known(matmul(batch, reshape(w, {1, 2, 1}))), w),
                    hessian(squares, w),
                    grad(known(norm(x * w, 1)), w) * std::sqrt(5),
                    grad(known(softmax(x * w) * list({1, 1})), w) + 1,
                    grad(sum(where(at > 0, tg::composed<Doubled>(at), 0)), at)};
      },
      {list({1, 2}), list({1, 2}), list({1, 2}), Tensor({2, 2}, {2, 4, 4, 8}), list({1, 4}),
       list({1, 1}), list({0, 0.5})});
}
