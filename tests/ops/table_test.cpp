// Every op, against PyTorch and against finite differences.
#include <set>

#include <support/op_cases.hpp>

#include <tapegrad/core/check/catch2.hpp>

using namespace op_cases;

namespace {

// The result, and the gradients of sum(cos(i) y[i]) joined together.
std::vector<Var> value_and_gradients(const Case& op, const std::vector<Tensor>& inputs) {
  const std::vector<Var> x(inputs.begin(), inputs.end());
  const Var y = call(op, x);
  std::vector<double> weights(y.size());
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = std::cos(static_cast<double>(i));
  std::vector<Var> gradients = grad(sum(y * Tensor(y.shape(), weights)), x);
  for (Var& gradient : gradients) gradient = flatten(gradient);
  return {y, concat(gradients)};
}

}  // namespace

TEST_CASE("values and gradients are PyTorch's, for NaN and infinities too") {
  CHECK(std::size(cases) == torch().metadata.size());
  for (const Case& op : cases) {
    const std::vector<Tensor> inputs = inputs_of(op);
    // In these, PyTorch's formula or ours takes a small result from a difference of larger numbers.
    const bool cancels = std::set<std::string>{"expm1",     "sigmoid",    "tanh", "gelu",
                                               "gelu_tanh", "normal_cdf", "outer"}
                             .contains(op.name);
    for (const Mode& mode : all_modes) {
      const auto results = mode.run([&] { return value_and_gradients(op, inputs); });
      std::string differences;
      for (const bool gradient : {false, true}) {
        const Tensor& ours = results[gradient];
        const Tensor theirs =
            torch().tensors.at(op.name + std::string(gradient ? ".grad" : "")).to(mode.dtype);
        INFO(op.name);
        REQUIRE(ours.shape() == theirs.shape());
        for (std::size_t i = 0; i < ours.size(); ++i) {
          if (distance(Tensor(ours[i]), Tensor(theirs[i]), cancels ? 0.01 : 0) <= mode.tolerance())
            continue;
          // Equal infinities share the slope of logaddexp, where PyTorch has NaN.
          if (op.name == std::string("logaddexp") && gradient &&
              std::isinf(inputs[0][i % inputs[0].size()]) &&
              inputs[0][i % inputs[0].size()] == inputs[1][i % inputs[0].size()] &&
              std::isfinite(ours[i]))
            continue;
          // At the origin, hypot has the slopes of norm, and not PyTorch's NaN.
          if (op.name == std::string("hypot") && gradient && inputs[0][i % inputs[0].size()] == 0 &&
              inputs[1][i % inputs[0].size()] == 0 && ours[i] == 0)
            continue;
          differences += fmt::format("{} {}: {}, not {}\n", gradient ? "gradient" : "value", i,
                                     ours[i], theirs[i]);
        }
      }
      INFO(op.name << ", " << mode.name() << "\n" << differences);
      CHECK(differences.empty());
    }
  }
}

TEST_CASE("every op is right to order three, with no false alarm") {
  const char* requested = std::getenv("TAPEGRAD_SEEDS");
  const std::uint64_t seeds = requested ? std::stoull(requested) : 5;
  for (const Case& op : cases) {
    std::size_t checked = 0, unjudged = 0;
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      tg::Random random(seed, 1);
      std::vector<Tensor> inputs = inputs_of(op);
      const bool any_shape = takes_any_shape(op);
      const tg::Shape shapes[] = {{}, {3}, {2, 1}};
      for (Tensor& x : inputs) {
        x = random.uniform(any_shape ? shapes[random.below(3)] : x.shape(), op.low, op.high);
      }
      const auto f = [&](const std::vector<Var>& x) { return call(op, x); };
      const tg::CheckReport report = tg::check_gradients(f, inputs, {.seed = seed});
      INFO(op.name << ", seed " << seed << ", at " << inputs[0] << " and " << inputs.back());
      INFO(report);
      CHECK(report.passed);
      for (const auto& input : report.inputs) {
        checked += input.shape.size();
        unjudged += input.kinks + input.lost_in_rounding;
      }
    }
    INFO(op.name << ": " << unjudged << " of " << checked << " elements were not judged");
    // The values of exp span 26 digits, so more of its small slopes are lost in rounding.
    CHECK(unjudged * (op.name == std::string("exp") ? 5 : 10) <= checked);
  }
}

TEST_CASE("every elementwise op passes on inputs of the checker's own", "[slow]") {
  for (const Case& op : cases) {
    if (!takes_any_shape(op)) continue;
    const std::size_t count = inputs_of(op).size();
    const auto f = [&](const std::vector<Var>& x) { return call(op, x); };
    const tg::CheckReport report = tg::detail::check_drawn(f, count, {.order = 2});
    INFO(op.name);
    INFO(report);
    CHECK(report.passed);
    CHECK(report.points >= 16);
  }
}
