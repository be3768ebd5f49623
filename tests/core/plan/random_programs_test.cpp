#include <tapegrad/core/plan/compile.hpp>
#include <tapegrad/core/support/threads.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"
#include "support/differential.hpp"

using tg::Tensor;
using tg::Var;
using namespace tg::testing;

namespace {

// `compare` returns false if a kink kept it from finishing, which has to be rare.
void for_each_seed(tg::FunctionRef<bool(std::uint64_t)> compare) {
  const std::uint64_t first = setting("TAPEGRAD_FIRST_PROGRAM", 0),
                      count = setting("TAPEGRAD_PROGRAMS", 300);
  std::uint64_t unfinished = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    CAPTURE(seed);
    CHECK_NOTHROW(unfinished += !compare(seed));
  }
  CHECK(unfinished <= 1 + count / 20);
}

struct Outcome {
  std::vector<Tensor> values;  // the results, then the state
  std::size_t kinks = 0;
};

void append_state(std::vector<Tensor>& values, const RandomProgram& program) {
  for (const tg::Parameter& parameter : program.state()) values.push_back(parameter.value());
}

// One eager call from the state of `like`, with inputs and weights shaken by this much.
Outcome run_eagerly(RandomProgram& program, const RandomProgram& like,
                    const std::array<Tensor, 2>& inputs, double shake) {
  tg::Random random(0);
  const auto shaken = [&](const Tensor& x) {
    return moved(x, shake, random.uniform(x.shape(), -1, 1));
  };
  const std::vector<tg::Parameter> from = like.state(), to = program.state();
  for (std::size_t i = 0; i < to.size(); ++i) {
    to[i].set(i < like.weights().size() ? shaken(from[i].value()) : from[i].value());
  }
  program.variant = like.variant;
  const Tensor first = shaken(inputs[0]), second = shaken(inputs[1]);
  const tg::Tape tape(first.dtype());
  const tg::testing::Recorded recorded = program(first, second);
  Outcome outcome{{}, recorded.kinks.size()};
  for (const Var result : results_of(recorded)) outcome.values.push_back(result.value());
  append_state(outcome.values, program);
  return outcome;
}

}  // namespace

TEST_CASE("random programs run alike eager and compiled") {
  for_each_seed([](std::uint64_t seed) {
    const tg::testing::ProgramOptions options{.dtype = seed % 2 ? tg::f32 : tg::f64,
                                              .state = seed % 3 > 0};
    const double rounding = options.dtype == tg::f32 ? 1e-6 : 1e-14;
    RandomProgram program(seed, options), reference(seed, options);
    auto compiled = tg::compile([&](Var a, Var b) { return results_of(program(a, b)); });
    tg::Random random(seed);
    bool finished = true;
    for (const std::uint64_t step : {0, 1, 2, 3, 4}) {
      program.variant = std::array{0, 0, 1, 2, 0}[step];
      const auto inputs = program.draw_inputs(random);
      // Plans add in another order. The shaken run shows how much the program magnifies that.
      const Outcome eager = run_eagerly(reference, program, inputs, 0),
                    shaken = run_eagerly(reference, program, inputs, rounding);
      tg::set_num_threads(1 + step % 3);
      std::vector<Tensor> values = step == 1 ? compiled.replay_unchecked(inputs[0], inputs[1])
                                             : compiled(inputs[0], inputs[1]);
      tg::set_num_threads(0);
      append_state(values, program);
      REQUIRE(values.size() == eager.values.size());
      for (std::size_t i = 0; i < values.size(); ++i) {
        const Tensor& expected = eager.values[i];
        CAPTURE(step, i, eager.kinks, values[i], expected);
        const double tolerance = 200 * rounding + 20 * distance(shaken.values[i], expected);
        CHECK(distance(values[i], expected) <= std::min(tolerance, 0.5));
        if (i >= eager.kinks || same_signs(values[i], expected)) continue;
        finished = false;
        break;
      }
    }
    return finished;
  });
}

TEST_CASE("gradients of random programs agree with finite differences") {
  for_each_seed([](std::uint64_t seed) {
    const RandomProgram program(seed, {.stop_gradient = false});
    tg::Random random(seed);
    std::vector<tg::Parameter> all = program.weights();
    for (const Tensor& input : program.draw_inputs(random)) all.emplace_back(input);
    std::vector<Tensor> start, direction;
    for (const tg::Parameter& parameter : all) {
      start.push_back(parameter.value());
      direction.push_back(random.uniform(parameter.shape(), -1, 1));
    }
    const auto record = [&] { return program(all[all.size() - 2], all.back()); };

    double slope = 0;
    std::vector<Tensor> kinks;
    {
      const tg::Tape tape;
      const tg::testing::Recorded recorded = record();
      const std::vector<Var> gradients = grad(recorded.loss, all);
      for (std::size_t i = 0; i < all.size(); ++i) slope += sum(gradients[i] * direction[i]).item();
      for (const Var kink : recorded.kinks) kinks.push_back(kink.value());
    }
    bool smooth = true;
    const auto loss_at = [&](double step) {
      for (std::size_t i = 0; i < all.size(); ++i) all[i].set(moved(start[i], step, direction[i]));
      const tg::Tape tape;
      const tg::testing::Recorded recorded = record();
      smooth = smooth && std::ranges::equal(kinks, recorded.kinks, same_signs, {}, &Var::value);
      return recorded.loss.item();
    };
    const auto difference = [&](double h) { return (loss_at(h) - loss_at(-h)) / (2 * h); };
    const double fine = difference(5e-7), coarse = difference(1e-6);
    if (smooth)
      CHECK(slope == Approx(fine).epsilon(1e-6).margin(1e-6 + 10 * std::abs(coarse - fine)));
    return smooth;
  });
}
