// Reverse-mode differentiation from nothing. tapegrad only supplies the random weights.
#include <tapegrad/models/by_hand/seeds.hpp>

#include "kernel.hpp"

namespace {

// A node holds the positions of its inputs, and the slope of its value in each.
struct Node {
  std::size_t a = 0, b = 0;
  double slope_a = 0, slope_b = 0;
};
std::vector<Node> tape;

struct Var {
  double value;
  std::size_t at;
  Var(double number, Node node = {}) : value(number), at(tape.size()) { tape.push_back(node); }
};

Var operator+(Var a, Var b) { return {a.value + b.value, {a.at, b.at, 1, 1}}; }
Var operator-(Var a, Var b) { return {a.value - b.value, {a.at, b.at, 1, -1}}; }
Var operator*(Var a, Var b) { return {a.value * b.value, {a.at, b.at, b.value, a.value}}; }
Var softplus(Var a) {
  return {std::log(1 + std::exp(a.value)), {a.at, 0, 1 / (1 + std::exp(-a.value)), 0}};
}

// The derivative of y with respect to every node, by the chain rule.
std::vector<double> sweep(Var y) {
  std::vector<double> adjoint(tape.size());
  adjoint[y.at] = 1;
  for (std::size_t i = y.at; i > 0; --i) {
    adjoint[tape[i].a] += adjoint[i] * tape[i].slope_a;
    adjoint[tape[i].b] += adjoint[i] * tape[i].slope_b;
  }
  return adjoint;
}

}  // namespace

int main() {
  using tutorial::t, tutorial::x;
  std::vector<std::vector<Var>> w;
  for (const auto& numbers : tutorial::random_weights())
    w.emplace_back(numbers.begin(), numbers.end());

  std::vector<Var> y = w[3];
  for (std::size_t j = 0; j < 10; ++j) {
    Var z = w[1][j];
    for (std::size_t i = 0; i < 7; ++i) z = z + x[i] * w[0][i * 10 + j];
    const Var h = softplus(z);
    for (std::size_t k = 0; k < 3; ++k) y[k] = y[k] + h * w[2][j * 3 + k];
  }
  Var loss = 0;
  for (std::size_t k = 0; k < 3; ++k) loss = loss + 0.5 * (y[k] - t[k]) * (y[k] - t[k]);
  const std::vector<double> adjoint = sweep(loss);

  const auto exact = by_hand::seeds(tutorial::random_weights(), x, t);
  int equal = 0;
  for (std::size_t p = 0; p < w.size(); ++p) {
    for (std::size_t i = 0; i < w[p].size(); ++i)
      equal += std::abs(adjoint[w[p][i].at] - exact[p][i]) < 1e-12;
  }
  fmt::print("{} nodes, one sweep: {} of 113 gradients match the hand formulas\n", tape.size(),
             equal);
  return equal == 113 ? 0 : 1;
}
