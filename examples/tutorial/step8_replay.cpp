// The same training steps three ways: hand loops, a new tape each step, and a replayed plan.
#include <chrono>

#include <tapegrad/models/by_hand/seeds.hpp>
#include <tapegrad/tapegrad.hpp>

#include "kernel.hpp"

namespace tg = tapegrad;
using tutorial::Numbers;

namespace {

// Times differ from run to run, so they go to standard error.
void repeat(const char* how, const std::function<void()>& step) {
  constexpr int steps = 20'000;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i) step();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  fmt::print(stderr, "{:<14} {:6.0f} ns a step\n", how, time.count() / steps);
}

}  // namespace

int main() {
  const tg::Tensor x({1, 7}, tutorial::x), t({1, 3}, tutorial::t);
  const tg::Mlp net({7, 10, 3}, tg::softplus);
  const std::vector<tg::Parameter> parameters = net.parameters();
  tg::Sgd sgd(parameters, {.lr = 1e-5});
  const auto train = [&](tg::Var input, tg::Var target) {
    sgd.minimize(half_sse(net(input), target));
  };

  const std::vector<Numbers> start = tutorial::random_weights();
  std::vector<Numbers> by_hand = start;
  repeat("hand loops", [&] {
    const std::vector<Numbers> gradients = by_hand::seeds(by_hand, tutorial::x, tutorial::t);
    for (std::size_t p = 0; p < by_hand.size(); ++p) {
      for (std::size_t i = 0; i < by_hand[p].size(); ++i) by_hand[p][i] -= sgd.lr * gradients[p][i];
    }
  });

  double worst = 0;
  const auto compare = [&](const char* how, const std::function<void()>& step) {
    for (std::size_t p = 0; p < start.size(); ++p)
      parameters[p].set({parameters[p].shape(), start[p]});
    repeat(how, step);
    for (std::size_t p = 0; p < start.size(); ++p) {
      for (std::size_t i = 0; i < start[p].size(); ++i)
        worst += std::abs(parameters[p].value()[i] - by_hand[p][i]);
    }
  };
  compare("a new tape", [&] {
    const tg::Tape tape;
    train(x, t);
  });
  auto plan = tg::compile(train);
  compare("replayed plan", [&] { plan.replay_unchecked(x, t); });

  fmt::print("all three end with {} weights\n", worst < 1e-9 ? "the same" : "different");
  return worst < 1e-9 ? 0 : 1;
}
