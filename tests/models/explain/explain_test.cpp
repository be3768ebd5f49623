#include <set>

#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"
#include "support/random_program.hpp"

using tg::Explanation;
using tg::Tensor;
using tg::Var;
using Role = Explanation::Role;

namespace {

Var scalar(const char* name, double value = 0.7) { return tg::variable(value).named(name); }
Var ones(const char* name, const tg::Shape& shape) { return Var(Tensor::ones(shape)).named(name); }

std::string formulas(const Explanation& explanation) {
  std::string text;
  for (const Explanation::Line& line : explanation.lines) {
    if (!line.formula.text.empty()) text += line.name.text + " = " + line.formula.text + "\n";
  }
  return text;
}

std::string slope_of(const std::function<Var(Var)>& f) {
  return tg::explain([&] { return f(scalar("x")); })["dL/dx"].formula.text;
}

struct Twice {
  static constexpr auto name = "twice";
  static Var forward(Var x) { return x + x; }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return 2 * g; }
};
Var twice(tg::Arg x) { return tg::composed<Twice>(x); }

// Reads a formula as a person would, knowing only the text and the values named so far.
class Reader {
 public:
  Reader(const std::map<std::string, Var>& known, std::string_view text, bool columns)
      : known_(known), rest_(text), class_axis_(columns ? 0 : 1) {}
  Var whole() {
    const Var value = comparison();
    REQUIRE(rest_.empty());
    return value;
  }

 private:
  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  Var comparison() {
    const Var left = terms();
    return take(" <= ") ? Var(left <= terms()) : left;
  }
  Var terms() {
    for (Var total = take("-") ? -product() : product();;) {
      if (take(" + ")) {
        total += product();
      } else if (take(" - ")) {
        total -= product();
      } else {
        return total;
      }
    }
  }
  Var product() {
    for (Var total = power();;) {
      if (take(" * ")) {
        total *= power();
      } else if (take(" / ") || take("/")) {
        total /= power();
      } else if (rest_.size() > 1 && (std::isalpha(rest_[1]) || rest_[1] == '(') && take(" ")) {
        total = matmul(total, power());
      } else {
        return total;
      }
    }
  }
  Var power() {
    const Var base = atom();
    return take("^T") ? transpose(base) : take("^") ? pow(base, atom()) : base;
  }
  Var atom() {
    if (std::isdigit(rest_.at(0))) return number();
    std::string word;
    while (!rest_.empty() && (std::isalnum(rest_[0]) || rest_[0] == '_')) {
      word += rest_[0];
      rest_.remove_prefix(1);
    }
    if (!take("(")) return known_.at(word);
    std::vector<Var> x{comparison()};
    int axis = 0;
    tg::Shape shape;
    while (take(", ")) {
      if (take("axis=")) {
        axis = static_cast<int>(number());
        word += " along";
      } else if (take("[")) {
        do shape.push_back(static_cast<std::size_t>(number()));
        while (take(", "));
        take("]");
      } else {
        x.push_back(comparison());
      }
    }
    REQUIRE(take(")"));
    if (word.empty()) return x[0];
    if (word == "sum") return sum(x[0]);
    if (word == "mean") return mean(x[0]);
    if (word == "sum along") return sum(x[0], axis, true);
    if (word == "broadcast") return broadcast_to(x[0], shape);
    if (word == "where") return where(tg::Mask(x[0]), x[1], x[2]);
    if (word == "step") return step(x[0]);
    // Along the classes, which are three.
    if (word == "softmax") return softmax(x[0], class_axis_);
    if (word == "onehot")
      return x[0] == Tensor(class_axis_ == 0 ? tg::Shape{3, 1} : tg::Shape{1, 3}, {0, 1, 2});
    if (word == "cross_entropy")
      return logsumexp(x[0], class_axis_, true) - gather(x[0], class_axis_, x[1]);
    return word == "cos" ? cos(x[0]) : tg::activation_named(word)(x[0]);
  }
  double number() {
    std::size_t length = 0;
    const double value = std::stod(std::string(rest_), &length);
    rest_.remove_prefix(length);
    return value;
  }

  const std::map<std::string, Var>& known_;
  std::string_view rest_;
  int class_axis_;
};

// A random function of 3 by 3 matrices, in the part of the notation that Reader knows.
Var random_loss(std::uint64_t seed, const std::vector<tg::Parameter>& weights) {
  tg::Random random(seed);
  std::vector<Var> pool(weights.begin(), weights.end());
  const auto pick = [&] {
    return pool[pool.size() - 1 - random.below(std::min<std::size_t>(pool.size(), 5))];
  };
  for (std::size_t steps = 1 + random.below(9); steps > 0; --steps) {
    const Var a = pick(), b = pick();
    const Var choices[] = {a + b,
                           a - b,
                           a * b,
                           -a,
                           a / (2 + sin(b)),
                           square(a),
                           matmul(a, b) / 3,
                           transpose(a),
                           tanh(a),
                           softplus(a),
                           relu(a),
                           softmax(a),
                           -0.5 * a,
                           1 - a,
                           a * mean(b),
                           a - sum(b, 0, true),
                           a * sum(b, 1, true),
                           fma(a, b, a)};
    pool.push_back(choices[random.below(std::size(choices))]);
  }
  const Var losses[] = {sum(pool.back()), mse(pool.back(), pool[0]), half_sse(pool[1], pool.back()),
                        cross_entropy(pool.back(), Tensor({3, 1}, {2, 0, 1}))};
  return losses[random.below(4)];
}

}  // namespace

TEST_CASE("the seeds network gives the textbook's formulas, in its order") {
  const tg::Mlp net({7, 10, 3}, tg::softplus);
  const auto loss = [&] { return half_sse(net(ones("x", {1, 7})).named("y"), ones("t", {1, 3})); };
  const Explanation explanation = tg::explain(loss, {.columns = true});
  CHECK(formulas(explanation) ==
        "z = W1 x + b1\nh = softplus(z)\ny = W2 h + b2\nL = 1/2 * sum((y - t)^2)\n"
        "d2 = y - t\ndL/dW2 = d2 h^T\ndL/db2 = d2\n"
        "d1 = (W2^T d2) * sigmoid(z)\ndL/dW1 = d1 x^T\ndL/db1 = d1\n");
  CHECK(explanation["dL/dW1"].value.shape() == tg::Shape{10, 7});
  CHECK(explanation["d1"].meaning.text == "dL/dz");
  CHECK(explanation["dL/dW1"].formula.latex == R"(d_{1} \, x^{\top})");
  CHECK(tg::explain(loss)["dL/dW1"].formula.text == "x^T d1");
  CHECK(tg::explain(loss, {.wrt = {"x"}})["dL/dx"].formula.text == "d1 W1^T");
}

TEST_CASE("a ReLU classifier gives the textbook's formulas") {
  const tg::Mlp net({4, 5, 3}, tg::relu);
  const auto loss = [&] {
    return cross_entropy(net(ones("x", {1, 4})).named("y"), ones("t", {1}));
  };
  CHECK(formulas(tg::explain(loss, {.columns = true})) ==
        "z = W1 x + b1\nh = relu(z)\ny = W2 h + b2\nL = cross_entropy(y, t)\n"
        "d2 = softmax(y) - onehot(t)\ndL/dW2 = d2 h^T\ndL/db2 = d2\n"
        "d1 = (W2^T d2) * step(z)\ndL/dW1 = d1 x^T\ndL/db1 = d1\n");
}

TEST_CASE("a recurrence is derived once, as in a textbook") {
  const tg::Parameter u(tg::Random(1).normal({2, 2}), "U");
  const auto loss = [&] {
    const auto step = [&](Var h) { return tanh(matmul(h, u)); };
    return sum(tg::iterate(step, ones("x", {1, 2}), 30).named("h"));
  };
  const Explanation once = tg::explain(loss), unrolled = tg::explain(loss, {.values = true});
  CHECK(once["h[t]"].formula.text == "tanh(h[t-1] U)");
  CHECK(once["u1[t]"].formula.text == "e1[t] * (1 - h[t]^2)");
  CHECK(once["e1[t-1]"].formula.text == "u1[t] U^T");
  CHECK(once["dL/dU"].formula.text == "sum_t(h[t-1]^T u1[t])");
  CHECK(unrolled.lines.size() > 60);
  CHECK(distance(once["dL/dU"].value, unrolled["dL/dU"].value) < 1e-12);
}

TEST_CASE("formulas are tidied") {
  CHECK(slope_of([](Var x) { return x * x; }) == "2 * x");
  CHECK(slope_of([](Var x) { return 0.5 * square(x); }) == "x");
  CHECK(slope_of([](Var x) { return pow(x, 3); }) == "3 * x^2");
  CHECK(slope_of([](Var x) { return x / 3; }) == "1/3");
  CHECK(slope_of([](Var x) { return -cos(x); }) == "sin(x)");
  CHECK(slope_of([](Var x) { return exp(x); }) == "L");
  CHECK(tg::explain([] { return scalar("x"); })["dx/dx"].formula.text == "1");
  CHECK(tg::explain([] { return sum(sin(ones("x", {2, 3}))); })["dL/dx"].formula.text == "cos(x)");
  const auto with_vectors = [] {
    const Var a = ones("A", {2, 3}), v = ones("v", {3});
    return sum(sin(matmul(a, v).named("z")));
  };
  CHECK(formulas(tg::explain(with_vectors)) ==
        "z = A v\nL = sum(sin(z))\nd1 = cos(z)\ndL/dv = A^T d1\ndL/dA = d1 v^T\n");
}

TEST_CASE("the printed text, read back, gives the gradients of grad") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    tg::Random random(seed, 1);
    const std::vector weights{tg::Parameter(random.uniform({3, 3}, -1, 1), "A"),
                              tg::Parameter(random.uniform({3, 3}, -1, 1), "B")};
    const bool columns = seed % 2 == 1;
    const Explanation explanation = tg::explain([&] { return random_loss(seed, weights); },
                                                {.columns = columns, .each_op = seed % 5 == 0});
    INFO("seed " << seed << "\n" << explanation);
    REQUIRE(explanation.columns == columns);
    const tg::Tape tape;
    std::map<std::string, Var> known;
    for (const Explanation::Line& line : explanation.lines) {
      known[line.name.text] = line.formula.text.empty()
                                  ? Var(line.value)
                                  : Reader(known, line.formula.text, columns).whole();
    }
    const Var loss = random_loss(seed, weights);
    CHECK(distance(known.at("L").value(), loss.value()) < 1e-4);  // numbers have six digits
    for (const tg::Parameter& w : weights) {
      const Var expected = columns ? transpose(grad(loss, w)) : grad(loss, w);
      CHECK(distance(known.at("dL/d" + w.name()).value(), expected.value(), 1e-6) < 1e-4);
    }
  }
}

TEST_CASE("tidied expressions over every op have the values that grad gives") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const tg::testing::RandomProgram program(seed);
    tg::Random random(seed);
    const std::array<Tensor, 2> inputs = program.draw_inputs(random);
    std::vector<Var> leaves;
    const auto loss = [&] {
      leaves = {Var(inputs[0]).named("first"), Var(inputs[1]).named("second"),
                Var(program.weights()[0]).named("weight")};
      return program(leaves[0], leaves[1]).loss;
    };
    const std::vector<std::string> names{"first", "second", "weight"};
    const Explanation explanation = tg::explain(loss, {.wrt = names});
    const tg::Tape tape;
    const Var result = loss();
    CHECK(distance(explanation["L"].value, result.value()) < 1e-9);
    for (std::size_t i = 0; i < names.size(); ++i)
      CHECK(distance(explanation["dL/d" + names[i]].value, grad(result, leaves[i]).value()) < 1e-9);
  }
}

TEST_CASE("a walk shows each value, each gradient and the update") {
  const tg::Parameter w(Tensor(2.0), "w");
  const auto loss = [&] { return square((w * scalar("x", 3)).named("y") - 1); };
  tg::Sgd sgd({w}, {.lr = 0.1});
  const Explanation walk = tg::explain(loss, {.values = true, .optimizer = &sgd});
  CHECK(walk["y"].value.item() == 6);
  CHECK(walk["dL/dy"].value.item() == 10);
  CHECK(walk["dL/dw"].value.item() == 30);
  CHECK(walk.lines.back().role == Role::update);
  CHECK(walk.lines.back().formula.text == "w - 0.1 * dL/dw");
  CHECK(walk.lines.back().value.item() == Approx(-1));

  tg::Adam adam({w}, {.lr = 0.5});  // its first step has the length of the rate
  const Explanation::Line step = tg::explain(loss, {.optimizer = &adam}).lines.back();
  CHECK(step.formula.text == "optimiser(w, dL/dw)");
  CHECK(step.value.item() == Approx(-0.5));
}

TEST_CASE("a user's op appears under its name, whatever it is made of") {
  CHECK(formulas(tg::explain([] { return sin(twice(scalar("x"))); })) ==
        "L = sin(twice(x))\ndL/dx = 2 * cos(twice(x))\n");
}

TEST_CASE("names are never ambiguous, and a long chain is cut into lines") {
  const Explanation explanation = tg::explain([] {
    Var h = scalar("u1");
    for (int i = 0; i < 5000; ++i) h = i % 100 == 0 ? sin(h).named("h") : sin(h);
    return h;
  });
  std::set<std::string> names;
  for (const Explanation::Line& line : explanation.lines) {
    REQUIRE(names.insert(line.name.text).second);
    REQUIRE(line.formula.text.size() < 200);
  }
  CHECK(names.contains("h_50"));
}

TEST_CASE("columns are refused where transposing would change the meaning") {
  const auto f = [] { return sum(sin(reshape(ones("x", {2, 3}), {3, 2}))); };
  CHECK(!tg::explain(f, {.columns = true}).columns);
}

TEST_CASE("misuse is explained") {
  const auto error = [](const std::function<Var()>& f, const tg::ExplainOptions& options = {}) {
    return error_of([&] { tg::explain(f, options); });
  };
  CHECK_THAT(error([] { return sin(tg::variable(1.0)); }), Has("name a variable"));
  CHECK_THAT(error([] { return Var(); }), Has("name a variable"));
  CHECK_THAT(error([] { return sin(ones("x", {2})); }), Has("not one number"));
  CHECK_THAT(error([] { return sin(scalar("x")); }, {.wrt = {"q"}}), Has("choose from L, x"));
  const tg::Tape tape;
  const Var outer = scalar("x");
  CHECK_THAT(error([&] { return sin(outer); }), Has("outer tape"));
}

TEST_CASE("names stay text") {
  const auto f = [] { return sin(scalar(R"(a"\N<b>%_$|&)")); };
  CHECK_THAT(to_latex(tg::explain(f)),
             Has(R"(\text{a"\textbackslash{}N\textless{}b\textgreater{}\%\_\$\textbar{}\&})"));
  CHECK_THAT(to_markdown(tg::explain(f)), Has(R"(| a"\\N&lt;b&gt;%\_\$\|&amp; |)"));
  for (const auto picture : {tg::Picture::forward, tg::Picture::backward, tg::Picture::plan})
    CHECK_THAT(tg::to_dot(f, picture), Has(R"(<b>a&quot;\\N&lt;b&gt;%_$|&amp;</b>)"));
}

TEST_CASE("pictures show the passes asked for, and what a plan fused and shares") {
  const tg::Mlp net({7, 10, 3}, tg::softplus);
  tg::Sgd sgd(net.parameters());
  const auto loss = [&] { return half_sse(net(ones("x", {1, 7})), ones("t", {1, 3})); };
  CHECK_THAT(tg::to_dot(loss, tg::Picture::forward), Has("<b>h</b> = softplus(z)") && !Has("dL/d"));
  CHECK_THAT(tg::to_dot(loss, tg::Picture::backward), Has("<b>dL/dW1</b> = x^T d1"));
  const Tensor before = net.parameters()[0].value();
  CHECK_THAT(tg::to_dot(loss, tg::Picture::plan, {.optimizer = &sgd}),
             Has("<b>z</b>: fused matmul + add") && Has("<b>W1</b>: fused matmul, scale + add") &&
                 Has("in place") && Has("buffer 1"));
  CHECK(net.parameters()[0].value() == before);
}
