// Wrong gradients that a simpler checker would let through.
#include <support/catch.hpp>

#include <tapegrad/core/check/catch2.hpp>
#include <tapegrad/tapegrad.hpp>

using tg::Arg, tg::check_gradients, tg::CheckReport, tg::GradientsAgree, tg::Tensor, tg::Var;

namespace {

struct SumOfSines {
  static constexpr auto name = "sum_of_sines";
  static Var forward(Var x) { return sum(sin(x)); }
  static Var vjp(Var /*g*/, Var /*y*/, Var x) { return cos(x); }
};

struct FlatTailedCube {
  static constexpr auto name = "cube";
  static auto value(auto x) { return x * x * x; }
  static auto vjp(auto g, auto /*y*/, auto x) { return where(x < -2, 0, 3 * g * x * x); }
};

struct Centred {
  static constexpr auto name = "centred";
  static Var forward(Var x) { return x - mean(x, 0); }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return -5 * (g - mean(g, 0)); }
};

// x^2, plus something on some number types.
template <bool InFloat, bool OnVectors>
struct Moody {
  static constexpr auto name = "moody";
  template <class V>
  static V value(V x) {
    if constexpr (requires { V::lanes; }) {
      if ((!InFloat || sizeof(typename V::Number) == 4) && (!OnVectors || V::lanes > 1))
        return x * x + 0.25;
    }
    return x * x;
  }
  static Var vjp(Var g, Var /*y*/, Var x) { return 2 * g * x; }
};

struct MeanOverCopies {
  static constexpr auto name = "scaled";
  static auto value(auto a, auto b) { return a * b; }
  static Var vjp(int k, Var g, Var y, Var a, Var b) {
    return k == 0 ? g * b : g * a * b.size() / y.size();
  }
};

struct Normalising : tg::Module {
  std::shared_ptr<tg::Linear> ih;
  explicit Normalising(const tg::Design::Blueprint& plan)
      : ih(register_module("ih", tg::Linear(plan.inputs, plan.outputs))) {}
  Var forward(Arg x) const override { return tg::composed<Centred>((*ih)(x)); }
};

CheckReport check_of(const tg::ModelFile& file) {
  const auto data = tg::make_dataset(tg::Random(3).normal({9, 7}),
                                     {{9}, {0, 1, 2, 2, 1, 0, 1, 2, 0}}, tg::Task::classify);
  tg::Model model(file, file.recipe, data.schema);
  model.fit_scalers({data.x, data.y});
  return check_model(model, {data.x, data.y});
}

}  // namespace

TEST_CASE("a kink excuses only an element whose own differences show one") {
  const auto leaky = [](Var w, Var b) { return sum(w * Var(w.value())) + relu(b); };
  const CheckReport report = check_gradients(leaky, {Tensor({2}, {1, 2}), Tensor(0.0)});
  CHECK(!report.inputs[0].passed);
  CHECK(report.inputs[1].passed);
  CHECK_THAT(to_string(check_gradients([](Var x) { return relu(x) - relu(-x); }, {Tensor(0.0)})),
             Has("tape 0, differences 1") && Has("kinks that cancel"));

  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const tg::Mlp net({3, 4, 4, 2}, tg::relu, {.seed = seed});
    for (std::size_t i = 0; i < 3; ++i)
      net.layer(i).bias().set(Tensor::zeros(net.layer(i).bias().shape()));
    const Tensor x = tg::Random(seed).normal({5, 3}), t = tg::Random(seed, 1).normal({5, 2});
    const auto loss = [&](bool leaks) {
      return [&, leaks] {
        const Var y = net(x), size = sqrt(sum(square(y)) + 0.01);
        return mse(y, t) / (leaks ? Var(size.item()) : size);
      };
    };
    CAPTURE(seed);
    CHECK_THAT(check_gradients(loss(true), net.parameters(), {.seed = seed}), !GradientsAgree());
    CHECK_THAT(check_gradients(loss(false), net.parameters(), {.seed = seed}), GradientsAgree());
  }
}

TEST_CASE("a rule without g fails, though the result is one number") {
  const CheckReport report =
      check_gradients([](Var x) { return tg::composed<SumOfSines>(x); }, {Tensor({2}, {1, 2})});
  CHECK(!report.passed);
  CHECK(report.culprit.value().op == "sum_of_sines");
}

TEST_CASE("every element is covered, and the report says so", "[slow]") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Tensor x = tg::Random(seed).normal({1000});
    const CheckReport report = check_gradients(
        [](Var v) { return tg::elementwise<FlatTailedCube>(v); }, {x}, {.seed = seed});
    REQUIRE(report.faults.size() == 1);
    CHECK(x[report.faults[0].element] < -2);
    CHECK(report.culprit.value().op == "cube");
  }
  CHECK_THAT(to_string(check_gradients(tg::tanh, {tg::Random(0).normal({10'000})})),
             Has("10000 of 10000") && Has(" ok"));
}

TEST_CASE("what could not be judged is never called ok") {
  const auto text = [](Var (*f)(Var), const Tensor& x) {
    return to_string(check_gradients(f, {x}));
  };
  CHECK_THAT(text([](Var x) { return x - mean(x, 0); }, Tensor({1, 2}, {1, 2})),
             Has("not tested, its gradient is all zero") && !Has("agrees with") && !Has(" ok"));
  CHECK_THAT(text([](Var x) { return 1e15 + sin(x); }, Tensor(1.0)),
             Has("not tested") && !Has(" ok"));
  CHECK_THAT(text([](Var x) { return relu(x); }, Tensor({3}, {-1, 0, 1})),
             Has("2 of 3") && Has("1 at or near a kink") && !Has(" ok"));
}

TEST_CASE("a value that is wrong only in float32, or only on vectors, fails") {
  for (const tg::Shape& shape : {tg::Shape{}, tg::Shape{40}}) {
    const Tensor x = tg::Random(0).normal(shape);
    const auto mode = [&]<class F>(F) {
      return check_gradients([](Var v) { return tg::elementwise<F>(v); }, {x}).culprit.value().mode;
    };
    CHECK_THAT(mode(Moody<true, false>()), Has("float32"));
    CHECK_THAT(mode(Moody<true, true>()), Has("float32"));
    CHECK(mode(Moody<false, true>()) == "on vectors");
  }
}

TEST_CASE("an op is checked with no inputs given") {
  CHECK_THAT(tg::check_gradients(tg::softplus), tg::GradientsAgree());
  CHECK_THAT(check_gradients(tg::acosh, {.order = 1}), GradientsAgree());
  CHECK_THAT(check_gradients(tg::matmul, {.order = 2}), GradientsAgree());
  const CheckReport tail =
      check_gradients([](Var x) { return tg::elementwise<FlatTailedCube>(x); });
  CHECK(tail.culprit.value().op == "cube");
  CHECK_THAT(to_string(tail), Has("input 0 = ["));
  const CheckReport copies = check_gradients(
      [](Var a, Var b) { return tg::elementwise<MeanOverCopies>(a, b); }, {.order = 1});
  CHECK(copies.culprit.value().fault.input == 1);
  CHECK_THAT(error_of([] { check_gradients([](Var x) { return log(-square(x) - 1); }); }),
             Has("give it some"));
}

TEST_CASE("a model is checked on a batch, with mixed signs, and names its parameters by path") {
  const CheckReport report = check_of({.design = {.network = tg::build<Normalising>}});
  CHECK(report.culprit.value().op == "centred");
  CHECK(report.inputs[0].name == "ih.weight");

  // With |z| for z, the hand formulas stay right as long as z > 0.
  tg::ModelFile seeds = tg::model_file("seeds");
  CHECK_THAT(check_of(seeds), GradientsAgree());
  seeds.by_hand = [right = seeds.by_hand](tg::ModelFile::HandCase c) {
    for (const std::size_t i : {0, 1}) {
      for (double& w : c.parameters[i]) w = std::abs(w);
    }
    return right(c);
  };
  CHECK_THAT(to_string(check_of(seeds)), Has("by hand is wrong"));
}

TEST_CASE("a huge slope does not hide a wrong one beside it") {
  const auto f = [](double size) {
    return [size](Var x) { return size * square(x[0]) + x[1] * x[1].item(); };
  };
  CHECK(!check_gradients(f(1e9), {Tensor({2}, {1, 2})}).passed);
  CHECK_THAT(to_string(check_gradients(f(1e16), {Tensor({2}, {1, 2})})), !Has(" ok"));
}

TEST_CASE("a check that tests nothing does not agree") {
  CHECK_THAT(check_gradients([](Var x) { return 1e13 + sin(x); }, {Tensor(1.0)}),
             !GradientsAgree());
}

TEST_CASE("a loop that runs unlike a plain one is caught") {
  const auto with_clock = [](Var k) {
    int calls = 0;
    return tg::iterate([&](Var x) { return calls++ == 5 ? k * x + 1 : k * x; }, 1.0, 10);
  };
  CHECK_THAT(to_string(check_gradients(with_clock, {Tensor(0.9)})),
             Has("The value of scan or iterate"));
  const auto unguarded = [](Var k) {
    return tg::iterate([&](Var x) { return where(x > 5, x * sqrt(k), x + k); }, 1.0, 10);
  };
  CHECK_THAT(to_string(check_gradients(unguarded, {Tensor(-0.01)})),
             Has("The gradient of scan or iterate"));
}
