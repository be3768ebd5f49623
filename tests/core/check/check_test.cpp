#include <support/catch.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/all.hpp>
#include <tapegrad/ops/layers/mlp.hpp>

using tg::Arg, tg::check_gradients, tg::CheckReport, tg::GradientsAgree, tg::Tensor, tg::Var;

namespace {

// Ops whose rule each test supplies.
std::function<Var(Var g, Var y, Var x)> planted_rule;
struct PlantedTanh {
  static constexpr auto name = "planted_tanh";
  template <class V>
  static V value(V x) {
    return tanh(x);
  }
  static Var vjp(Var g, Var y, Var x) { return planted_rule(g, y, x); }
};
Var planted_tanh(Arg x) { return tg::elementwise<PlantedTanh>(x); }

struct TransposedProduct {
  static constexpr auto name = "product";
  static Var forward(Var a, Var b) { return matmul(a, b); }
  static Var vjp(int wrt, Var g, Var, Var a, Var b) {
    return wrt == 0 ? matmul(g, transpose(b)) : matmul(a, g);
  }
};

// Right itself, but its rule calls the planted op.
struct LogCosh {
  static constexpr auto name = "log_cosh";
  static Var forward(Var x) { return log(cosh(x)); }
  static Var vjp(Var g, Var, Var x) { return g * planted_tanh(x); }
};

Tensor draw(const tg::Shape& shape, std::uint64_t seed = 0) {
  return tg::Random(seed).uniform(shape, -1, 1);
}

}  // namespace

TEST_CASE("a planted fault is named, with its order and line") {
  struct Plant {
    const char* what;
    Var (*rule)(Var g, Var y, Var x);
    int order;
  };
  const Plant plants[] = {
      {"wrong sign", [](Var g, Var y, Var) { return g * (y * y - 1); }, 1},
      {"missing factor", [](Var g, Var y, Var) { return g * (1 - y); }, 1},
      {"forgotten g", [](Var, Var y, Var) { return 1 - y * y; }, 1},
      {"no gradient", [](Var, Var, Var) { return Var{}; }, 1},
      {"off by 0.01%", [](Var g, Var y, Var) { return g * (1 - y * y) * 1.0001; }, 1},
      {"slope at the activated value", [](Var g, Var y, Var) { return g * (1 - square(tanh(y))); },
       1},
      {"first order only", [](Var g, Var y, Var) { return g * stop_gradient(1 - y * y); }, 2},
      {"read off the tape", [](Var g, Var y, Var) { return g * (1 - y * y).value(); }, 2},
      {"second order only",
       [](Var g, Var y, Var x) { return g * (1 - y * y + square(x - stop_gradient(x))); }, 3},
  };
  for (const Plant& plant : plants) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      planted_rule = plant.rule;
      const unsigned line = __LINE__ + 3;
      const auto f = [](Var x, Var w) {
        const Var z = relu(matmul(x, w)) - 0.3;
        const Var h = planted_tanh(z);
        return softmax(h) + h;
      };
      const CheckReport report =
          check_gradients(f, {draw({4, 3}, seed), draw({3, 5}, seed + 9)}, {.seed = seed});
      INFO(plant.what << "\n" << report);
      CHECK_THAT(report, !GradientsAgree());
      REQUIRE(report.culprit);
      CHECK(report.culprit->op == "planted_tanh");
      CHECK(report.culprit->fault.order == plant.order);
      CHECK_THAT(to_string(report), Has(fmt::format("check_test.cpp:{})", line)));
      CHECK_THAT(to_string(report), Has("[") && Has("tape ") && Has("differences "));
    }
  }
}

TEST_CASE("blame goes to the right op and input") {
  const auto product = [](Var a, Var b) { return tg::composed<TransposedProduct>(Arg(a), Arg(b)); };
  CheckReport report = check_gradients(product, {draw({3, 3}), draw({3, 3}, 1)});
  REQUIRE(report.culprit);
  CHECK(report.culprit->op == "product");
  CHECK(report.culprit->fault.input == 1);
  CHECK(report.inputs[0].passed);
  CHECK_FALSE(report.inputs[1].passed);

  planted_rule = [](Var g, Var, Var) { return g; };
  report = check_gradients([](Var x) { return tg::composed<LogCosh>(Arg(x)); }, {draw({3})});
  REQUIRE(report.culprit);
  CHECK(report.faults.at(0).order == 2);
  CHECK(report.culprit->op == "planted_tanh");

  report = check_gradients(planted_tanh, {draw({3})});
  CHECK(report.culprit.value().site.line() == __LINE__ - 1);

  for (const auto scaled : {+[](Var x) { return 1e14 + planted_tanh(x); },
                            +[](Var x) { return 1e-14 * planted_tanh(x); }}) {
    CHECK(check_gradients(scaled, {draw({3})}).culprit);
  }
}

TEST_CASE("a value that leaves the tape and a NaN gradient fail") {
  CheckReport report = check_gradients([](Var x) { return x * x.item(); }, {Tensor(2.0)});
  CHECK_FALSE(report.passed);
  CHECK(report.faults.at(0).tape == 2);
  CHECK(report.faults.at(0).differences.value() == Approx(4));
  CHECK_THAT(fmt::format("{}", report), Has("leaves the tape"));

  report = check_gradients([](Var x) { return sqrt(x * x); }, {Tensor(0.0)});
  CHECK_FALSE(report.passed);
  CHECK_THAT(to_string(report), Has("DetectAnomaly"));
}

TEST_CASE("kinks, steps, rounding and stop_gradient raise no alarm") {
  const std::vector<Var (*)(Var)> functions{
      [](Var x) { return relu(x); },
      [](Var x) { return abs(x) * exp(x); },
      [](Var x) { return elu(x); },
      [](Var x) { return step(x) + floor(x) * x; },
      [](Var x) { return relu(x) + relu(-x); },
      [](Var x) { return max(x) - min(x); },
      [](Var x) { return norm(x); },
      [](Var x) { return pow(x, 2) + pow(x, 3); },
      [](Var x) { return where(x > 0, log(x), 0); },
      [](Var x) { return x * stop_gradient(sin(x)); },
      [](Var x) { return x + stop_gradient(round(x) - x); },
      [](Var x) { return (x + 1e9) - 1e9 + sin(x); },
      [](Var x) { return 1e13 + sin(x); },
      [](Var x) { return sin(1000 * x); },
      [](Var x) { return log(1 + exp(x)); },
      [](Var x) { return tanh(x); },
      [](Var x) { return gelu(x); },
      [](Var x) { return sum(softmax(x + Tensor({2, 1}, {0, 1}))); },
  };
  std::vector<Tensor> points{Tensor({4}, {0, 0, 0, 1}), Tensor::zeros({3})};
  for (const double x : {0.0, 1e-12, -1e-9, 1e-7, -1e-5, 1e-3, 0.7, -7.5, -8.2, 18.5, -36.0, 99.0})
    points.emplace_back(x);
  for (std::size_t i = 0; i < functions.size(); ++i) {
    for (const Tensor& point : points) {
      INFO("function " << i << " at " << point);
      const CheckReport report = check_gradients(functions[i], {point});
      INFO(report);
      CHECK(report.passed);
    }
  }
  CHECK(check_gradients(tg::relu, {Tensor({3}, {-1, 0, 1})}).inputs[0].kinks == 1);
  CHECK(check_gradients(functions[9], {Tensor(1.0)}).held_constant == 1);
  CHECK(check_gradients(functions[17], {Tensor(1.0)}).held_constant == 0);
  CHECK(check_gradients(functions[12], {Tensor(1.0)}).inputs[0].lost_in_rounding == 1);
  CHECK_THAT(check_gradients(tg::cross_entropy, {draw({2, 3}), Tensor({2}, {0, 2})}),
             GradientsAgree());
}

TEST_CASE("the gradient by hand is a third opinion") {
  // One layer of the seeds network: z = x W + b, L = 1/2 sum (softplus(z) - t)^2.
  const Tensor x = draw({7}), t = draw({3}, 1), w = draw({7, 3}, 2), b = draw({3}, 3);
  const auto loss = [&](Var weights, Var bias) {
    return half_sse(softplus(matmul(x, weights) + bias), t);
  };
  const auto by_hand = [&](double bias_moves, bool slope_at_output) {
    std::vector<double> dw(21), db(3);
    for (std::size_t j = 0; j < 3; ++j) {
      double z = b[j];
      for (std::size_t i = 0; i < 7; ++i) z += x[i] * w[i * 3 + j];
      const double h = std::log1p(std::exp(z));
      const double delta = (h - t[j]) / (1 + std::exp(slope_at_output ? -h : -z));
      for (std::size_t i = 0; i < 7; ++i) dw[i * 3 + j] = delta * x[i];
      db[j] = bias_moves * delta;
    }
    return std::vector{Tensor({7, 3}, dw), Tensor({3}, db)};
  };
  CheckReport report = check_gradients(loss, {w, b}, {.by_hand = by_hand(1, false)});
  CHECK_THAT(report, GradientsAgree());
  CHECK(report.inputs[0].error_vs_hand.value() < 1e-13);

  report = check_gradients(loss, {w, b}, {.by_hand = by_hand(7, false)});
  CHECK(report.inputs[0].passed);
  CHECK_FALSE(report.inputs[1].passed);
  CHECK_THAT(to_string(report), Has("factor of 7)") && Has("by hand is wrong"));

  report = check_gradients(loss, {w, b}, {.by_hand = by_hand(1, true)});
  CHECK(report.faults.size() == 2);
  CHECK_FALSE(report.culprit);

  const auto surrogate = [](Var v) { return v * v.item(); };
  for (const double hand : {2.0, 4.0}) {
    const tg::CheckOptions options{.by_hand = {Tensor(hand)}, .finite_differences = false};
    CHECK(check_gradients(surrogate, {Tensor(2.0)}, options).passed == (hand == 2));
  }
}

TEST_CASE("a float32 model with dropout is checked in float64 and left as it was") {
  const tg::Mlp net({20, 30, 3}, tg::tanh, {.dtype = tg::f32, .seed = 1, .dropout = 0.5});
  const Tensor x = draw({4, 20}), classes({4}, {0, 2, 1, 1});
  const auto before = net.state_dict(tg::Module::Saved::everything);
  const CheckReport report =
      check_gradients([&] { return cross_entropy(net(x), classes); }, net.parameters());
  INFO(report);
  CHECK(report.passed);
  REQUIRE(report.inputs.size() == 4);
  for (const auto& input : report.inputs) {
    CHECK(input.checked == input.shape.size());
    CHECK(input.kinks + input.lost_in_rounding == 0);
  }
  planted_rule = [](Var g, Var, Var) { return g; };
  CHECK(check_gradients([&] { return planted_tanh(net(x)); }, net.parameters()).culprit);
  CHECK_THROWS(check_gradients([&] { return mse(net(x), classes); }, net.parameters()));
  CHECK(net.state_dict(tg::Module::Saved::everything) == before);
  CHECK(report.inputs[3].name == "2.bias");
}

TEST_CASE("a check that cannot be made says why") {
  const Tensor x(2.0);
  const auto all = [](const std::vector<Var>& v) { return v[0] * v[1] / v[2]; };
  CHECK_THAT(check_gradients(all, {x, x, x}), GradientsAgree());
  CHECK_THAT(error_of([&] { check_gradients(tg::pow, {x}); }), Has("takes 2 inputs, not 1"));
  CHECK_THAT(error_of([&] { check_gradients(tg::asin, {x}); }), Has("NaN"));
  CHECK_THAT(error_of([&] { check_gradients(tg::sin, {x}, {.order = 0}); }), Has("positive"));
  CHECK_THAT(error_of([&] { check_gradients(tg::sin, {x}, {.by_hand = {draw({2})}}); }),
             Has("by hand [2]"));
  int calls = 0;
  CHECK_THAT(error_of([&] { check_gradients([&](Var v) { return v * ++calls; }, {x}); }),
             Has("different results"));
}
