#include <support/modes.hpp>

#include <tapegrad/core/check/anomaly.hpp>
#include <tapegrad/ops/all.hpp>

using tg::Tensor, tg::Var;
using Vars = std::vector<Var>;

TEST_CASE("the first node to make a non-finite value is named, with its inputs and line") {
  struct Row {
    Var (*f)(Var x);
    const char* text;
    unsigned line;
  };
#define AT(expression, text)                         \
  {                                                  \
    [](Var x) { return expression; }, text, __LINE__ \
  }
  const Row rows[] = {
      AT(exp(sqrt(x - 1)), "sqrt made NaN at element 1 in the forward pass"),
      AT(sqrt(x - 1), "input 0, shape [2]: [3, -1]"),
      AT(1 / x, "divide made inf at element 1"),
      AT(log(sum(x) - 4), "log made -inf"),
      AT(exp(x * 1000), "exp made inf at element 0"),
      AT(exp(x * list({1000, 1}) + list({0, -HUGE_VAL})), "exp made inf at element 0"),
      AT(softmax(x - HUGE_VAL), "made NaN"),
      AT(grad(sum(sqrt(x)), x), "made inf at element 1 in the backward pass of sqrt"),
      AT(grad(sum(grad(sum(pow(x, 1.5)), x)), x), "in the backward pass of pow"),
  };
  for (const Row& row : rows) {
    for (const Mode& mode : all_modes) {
      const auto body = [&] { return Vars{row.f(list({4, 0}))}; };
      mode.run(body);
      const tg::DetectAnomaly detect;
      CHECK_THAT(error_of([&] { mode.run(body); }),
                 Has(row.text) && Has(fmt::format("anomaly_test.cpp:{})", row.line)));
    }
  }
}

TEST_CASE("detection reaches an open tape and a cached plan, and ends with its scope") {
  auto root = tg::compile([](Var x) { return sqrt(x); });
  root(1.0);
  const tg::Tape tape;
  const Var x = -1.0;
  {
    const tg::DetectAnomaly detect;
    CHECK_THROWS_AS(sqrt(x), tg::RunError);
    CHECK_THROWS_AS(root.replay_unchecked(-1.0), tg::RunError);
    CHECK_THAT(error_of([&] { root(list({1, NAN})); }), Has("NaN at element 1"));
    CHECK(root(4.0).item() == 2);
  }
  CHECK(std::isnan(sqrt(x).item()));
}

TEST_CASE("a deliberate infinity is no anomaly") {
  const tg::DetectAnomaly detect;
  expect(
      [] {
        const Var x = Tensor::zeros({2, 2});
        const Var masked = x + Tensor({2, 2}, {0, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL});
        const Var first = slice(masked, 0, 0, 1);
        return Vars{grad(sum(logsumexp(masked, 1)), x), grad(cross_entropy(first, list({0})), x),
                    softmax(first), grad(norm(x), x)};
      },
      {Tensor({2, 2}, {1, 0, 0, 0}), Tensor(0), Tensor({1, 2}, {1, 0}), Tensor(0)});
}
