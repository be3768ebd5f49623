// Finds the stiffness and friction of a pendulum from 20 sightings of its angle. The simulation has
// 100,000 steps, but its two loops are one node, so it is planned once and at once.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

Var sightings(Var stiffness, Var friction) {
  constexpr double dt = 5e-5;
  const auto step = [&](Var angle, Var speed) {
    const Var faster = speed - dt * (stiffness * sin(angle) + friction * speed);
    return std::array{angle + dt * faster, faster};
  };
  const auto until_next = [&](Var angle, Var speed, Var /*sighting*/) {
    return tg::iterate(step, {angle, speed}, 5000);
  };
  return tg::scan(until_next, {1.0, 0.0}, tg::arange(20))[0];
}

int main() {
  const tg::Tensor seen = tg::compile(sightings)(4.0, 0.3);

  const tg::Parameter stiffness(tg::Tensor(3.0)), friction(tg::Tensor(1.0));
  const tg::SolverResult fit = tg::lbfgs(
      {stiffness, friction}, [&] { return sum(square(sightings(stiffness, friction) - seen)); });

  fmt::print("stiffness {:.4f} (truly 4), friction {:.4f} (truly 0.3), after {} runs\n",
             stiffness.item(), friction.item(), fit.evaluations);
  return std::hypot(stiffness.item() - 4, friction.item() - 0.3) < 1e-4 ? 0 : 1;
}
