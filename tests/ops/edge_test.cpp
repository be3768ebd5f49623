// Values and derivatives at the places where they are easily wrong.
#include <support/modes.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/ops/all.hpp>

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

namespace {

constexpr double inf = HUGE_VAL, ln2 = std::numbers::ln2;

// A scalar, and lengths on either side of every vector width.
const std::vector<tg::Shape> shapes{{}, {1}, {3}, {7}, {8}, {9}, {15}, {16}, {17}, {3, 33}};

Vars with_gradient(Var y, Var x) { return {y, grad(sum(y), x)}; }

}  // namespace

TEST_CASE("elementwise functions have the right derivatives at awkward points") {
  struct Row {
    Var (*f)(tg::Arg);
    std::vector<double> at, orders;
  };
  const Row rows[] = {
      {tg::softplus, {0.0, -0.0}, {ln2, 0.5, 0.25, 0}},
      {tg::softplus, {750}, {750, 1, 0, 0}},
      {tg::softplus, {-750, -inf}, {0, 0, 0, 0}},
      {tg::log_sigmoid, {-750}, {-750, 1, 0, 0}},
      {tg::sigmoid, {800, inf}, {1, 0, 0, 0, 0}},
      {tg::sigmoid, {-800, -inf}, {0, 0, 0, 0, 0}},
      {tg::tanh, {400, 1e30, inf}, {1, 0, 0, 0, 0}},
      {tg::tanh, {-400, -1e30}, {-1, 0, 0, 0, 0}},
      {tg::silu, {-800, -1e30}, {0, 0, 0, 0}},
      {tg::silu, {800}, {800, 1, 0, 0}},
      {tg::gelu, {-800, -1e9}, {0, 0, 0, 0}},
      {tg::gelu_tanh, {-800}, {0, 0, 0, 0}},
      {tg::gelu_tanh, {800}, {800, 1, 0, 0}},
      {tg::elu, {800}, {800, 1, 0, 0}},
      {tg::erf, {1e30}, {1, 0, 0}},
      {tg::atan, {1e30}, {std::numbers::pi / 2, 1e-60}},
      {[](tg::Arg x) { return pow(x, 0); }, {0, -7}, {1, 0, 0, 0}},
      {[](tg::Arg x) { return pow(x, 1); }, {0}, {0, 1, 0, 0}},
      {[](tg::Arg x) { return pow(x, 2); }, {0}, {0, 0, 2, 0, 0}},
      {[](tg::Arg x) { return pow(x, 3); }, {-2}, {-8, 12, -12, 6, 0}},
      {[](tg::Arg x) { return pow(0, x); }, {2}, {0, 0, 0, 0}},
      {[](tg::Arg x) { return maximum(x, x); }, {5}, {5, 1, 0}},
      {[](tg::Arg x) { return minimum(x * x, x * x); }, {3}, {9, 6, 2}},
      {[](tg::Arg x) { return where(x > 0, log(x), 0); }, {0, -1}, {0, 0, 0, 0}},
      {[](tg::Arg x) { return where(x > 0, log(x), 0); }, {4}, {2 * ln2, 0.25, -0.0625, 0.03125}},
      {[](tg::Arg x) { return square(where(x > 0, x * sqrt(x), x)); }, {0}, {0, 0, 2, 0}},
      {[](tg::Arg x) { return where(x == 0, 1, sin(x) / x); }, {0}, {1, 0, 0}},
      {[](tg::Arg x) { return where(x > 20, x, log1p(exp(x))); }, {800}, {800, 1, 0, 0}},
      {[](tg::Arg x) { return where(x > 1, where(x < 5, log(x), 1), x); }, {0}, {0, 1, 0}},
      // A singularity on a path that is taken still shows.
      {[](tg::Arg x) { return where(x >= 0, sqrt(x), 0); }, {0}, {0, inf}},
      {[](tg::Arg x) { return where(x >= 0, 0 * sqrt(x), 0); }, {0}, {0, NAN}},
      {[](tg::Arg x) { return where(x > 0, x, 0) + square(sqrt(x)); }, {0}, {0, NAN}},
      {[](tg::Arg x) {
         const Var root = sqrt(x);
         return where(x > 0, root, 0) + root;
       },
       {0},
       {0, inf}},
      {[](tg::Arg x) { return norm(sqrt(x)); }, {0}, {0, NAN}},
  };
  for (const Row& row : rows) {
    for (const double at : row.at) {
      for (const tg::Shape& shape : shapes) {
        INFO("row " << &row - rows << " at " << at << ", shape " << shape);
        const auto derivatives = [&] {
          const Var x = Tensor::full(shape, at);
          Vars all{row.f(x)};
          while (all.size() < row.orders.size()) all.push_back(grad(sum(all.back()), x));
          return all;
        };
        expect(derivatives, numbers(row.orders));
      }
    }
  }
}

TEST_CASE("softplus keeps its relative accuracy far to the left") {
  for (const Mode& mode : all_modes) {
    for (const tg::Shape& shape : shapes) {
      const auto results = mode.run([&] {
        const Var x = Tensor::full(shape, -50);
        return with_gradient(softplus(x), x);
      });
      for (const Tensor& result : results) {
        CHECK(std::abs(result[result.size() - 1] / 1.9287498479639178e-22 - 1) < mode.tolerance());
      }
    }
  }
}

TEST_CASE("losses are exact at zero and unmoved by a large offset") {
  expect(
      [] {
        const Var z = list({0, 0, 0});
        const Var loss = sum(binary_cross_entropy_each(z, list({0, 1, 0.25})));
        return Vars{loss, grad(loss, z), diagonal(hessian(loss, z))};
      },
      {Tensor(3 * ln2), list({0.5, -0.5, 0.25}), Tensor(0.25)});
  const double total = 1 + std::exp(1) + std::exp(2);
  for (const double offset : {0.0, 0x1p23, -0x1p23}) {
    expect(
        [&] {
          const Var z = Tensor({1, 3}, {offset, offset + 1, offset + 2});
          const Var loss = cross_entropy(z, list({0}));
          return Vars{loss, select(grad(loss, z), 1, 0), select(log_softmax(z), 1, 0)};
        },
        numbers({std::log(total), 1 / total - 1, -std::log(total)}));
  }
  expect(
      [] {
        const Var z = Tensor({1, 3}, {0, -inf, 0});
        return with_gradient(cross_entropy(z, list({0})), z);
      },
      {Tensor(ln2), Tensor({1, 3}, {-0.5, 0, 0.5})});
}

TEST_CASE("reductions handle empty rows, zeros and ties") {
  expect(
      [] {
        const Var x = Tensor({2, 3}, {0, -inf, 0, -inf, -inf, -inf});
        return with_gradient(logsumexp(x, 1), x);
      },
      {list({ln2, -inf}), Tensor({2, 3}, {0.5, 0, 0.5, 0, 0, 0})});
  expect(
      [] {
        const Var a = list({0, 3}), b = list({2, 2});
        return grad(sum(pow(a, b)), Vars{a, b});
      },
      {list({0, 6}), list({0, 9.8875105980129872})});
  expect(
      [] {
        const Var x = list({3, 4}), z = list({0, 0, 5});
        return Vars{hessian(norm(x), x), hessian(prod(z), z)};
      },
      {Tensor({2, 2}, {0.128, -0.096, -0.096, 0.072}),
       Tensor({3, 3}, {0, 5, 0, 5, 0, 0, 0, 0, 0})});
  expect(
      [] {
        const Var x = list({5, 5, 1, 5}), cube = reshape(x, {2, 1, 2}) + Tensor::zeros({2, 1});
        return Vars{grad(max(x), x), -grad(min(-x), x), grad(mean(max(cube, {0, 2})), x)};
      },
      std::vector(3, list({1. / 3, 1. / 3, 0, 1. / 3})));
  for (const tg::Shape& shape : shapes) {
    expect(
        [&] {
          const Var x = Tensor::zeros(shape), n = static_cast<double>(shape.size());
          return Vars{norm(x),    grad(norm(x), x), grad(max(x), x) * n,
                      max(x - 1), min(x + 1),       grad(stddev(x, {}, false, 0), x)};
        },
        numbers({0, 0, 1, -1, 1, 0}));
  }
  expect(
      [] {
        const Var none = Tensor::zeros({0, 2});
        return Vars{sum(none, 0), prod(none, 0), mean(none), logsumexp(none, 0),
                    matmul(transpose(none), none)};
      },
      numbers({0, 1, NAN, -inf, 0}));
}

TEST_CASE("an unused branch leaks nothing through shapes, reductions and shared inputs") {
  expect(
      [] {
        const Var x = list({0, 4}), scale = 2.0;
        const tg::Mask positive = x > 0;
        const Var column = reshape(x, {2, 1}), rows = column * list({1, 1, 1});
        return Vars{grad(sum(where(positive, log(x), 0)), x),
                    grad(sum(where(column > 0, transpose(reshape(log(x), {1, 2})), 0)), x),
                    grad(sum(where(positive, mean(log(rows), 1), 0)), x),
                    grad(sum(where(list({1, 0}) > Var(0), gather(log(x), 0, list({1, 0})), 0)), x),
                    jvp(where(positive, log(x), 0), x, list({1, 1})),
                    grad(sum(where(positive, scale * log(x), 0)), scale)};
      },
      {list({0, 0.25}), list({0, 0.25}), list({0, 0.25}), list({0, 0.25}), list({0, 0.25}),
       Tensor(2 * ln2)});
}

TEST_CASE("long float32 sums stay within a few ulp") {
  constexpr int n = 1 << 20;
  for (const bool compiled : {false, true}) {
    const auto sums = Mode{compiled, tg::f32}.run([] {
      const Var tall = Tensor::full({n, 2}, 0.3, tg::f32), bias = list({0, 0});
      return Vars{sum(Var(Tensor::full({n}, 0.3, tg::f32))), sum(tall, 0), sum(transpose(tall), 1),
                  grad(sum((tall + bias) * tall), bias)};
    });
    for (const Tensor& total : sums) CHECK(total[0] == Approx(314572.8125).epsilon(4e-7));
  }
}

TEST_CASE("dropout draws a new mask each step, and the same one backwards") {
  for (const Mode& mode : all_modes) {
    const tg::Generator generator(7, mode.dtype);
    const auto step = [&] {
      const Var x = Tensor::ones({4000});
      return with_gradient(dropout(x, 0.25, generator), x);
    };
    const auto first = mode.run(step), second = mode.run(step);
    CHECK(first[0] == first[1]);
    CHECK(second[0] == second[1]);
    CHECK_FALSE(first[0] == second[0]);
    CHECK(std::abs(std::ranges::count(first[0].to_vector(), 0) - 1000) < 110);  // four deviations
    CHECK(std::ranges::max(first[0].to_vector()) == Approx(4. / 3));
  }
  const tg::Generator generator(1);
  const auto f = [&](Var x) { return sin(dropout(x, 0.5, generator)); };
  CHECK_THAT(tg::check_gradients(f, {list({1, 2, 3, 4, 5})}), tg::GradientsAgree());
}

TEST_CASE("a shape error names the op, the shapes and the caller's line") {
  struct Row {
    Var (*misuse)(Var matrix, Var row);
    const char* text;
    unsigned line;
  };
#define MISUSE(expression, text)                                                            \
  {                                                                                         \
    []([[maybe_unused]] Var m, [[maybe_unused]] Var v) -> Var { return expression; }, text, \
        __LINE__                                                                            \
  }
  const Row rows[] = {
      MISUSE(mse(unsqueeze(v, 1), v), "mse: the prediction has shape [3, 1] and the target [3]"),
      MISUSE(half_sse(m, v), "half_sse"),
      MISUSE(mae(m, v), "mae"),
      MISUSE(huber(m, v), "huber"),
      MISUSE(binary_cross_entropy_with_logits(m, v), "binary_cross_entropy"),
      MISUSE(cross_entropy(m, m), "cross_entropy"),
      MISUSE(weighted_cross_entropy(m, v, v), "one weight for each class"),
      MISUSE(m + v, "add: shapes [3, 2] and [3]"),
      MISUSE(m *= v, "multiply"),
      MISUSE(m > v, "less"),
      MISUSE(where(m > 0, v, 0), "where"),
      MISUSE(fmax(m, v), "[3, 2]"),
      MISUSE(matmul(m, m), "matmul: shapes [3, 2] and [3, 2]"),
      MISUSE(dot(m, v), "dot"),
      MISUSE(trace(v), "not a matrix"),
      MISUSE(layer_norm(m, v, v), "[3]"),
      MISUSE(sum(m, 2), "sum: shape [3, 2] has no axis 2"),
      MISUSE(softmax(v, 1), "softmax"),
      MISUSE(max(slice(v, 0, 0, 0)), "no elements"),
      MISUSE(reshape(m, {4, -1}), "reshape"),
      MISUSE(permute(m, {0, 0}), "permute"),
      MISUSE(tg::concat({m, v}), "concat"),
      MISUSE(select(v, 0, 3), "select"),
      MISUSE(gather(m, 0, v), "gather"),
      MISUSE(grad(m, m), "grad: the result has shape [3, 2]"),
      MISUSE(hessian(m, m), "[3, 2]"),
      MISUSE(jvp(m, m, v), "jvp"),
  };
  for (const Row& row : rows) {
    for (const Mode& mode : all_modes) {
      const auto body = [&] { return Vars{row.misuse(Tensor::zeros({3, 2}), Tensor::zeros({3}))}; };
      CHECK_THAT(error_of([&] { mode.run(body); }),
                 Has(row.text) && Has(fmt::format("edge_test.cpp:{})", row.line)));
    }
  }
  for (const double index : {2.0, -1.0, 0.5, double{NAN}}) {
    for (const Mode& mode : all_modes) {
      const auto body = [&] {
        return Vars{tg::cross_entropy(Tensor::zeros({1, 2}), list({index}))};
      };
      CHECK_THROWS_AS(mode.run(body), tg::Error);
    }
  }
}
