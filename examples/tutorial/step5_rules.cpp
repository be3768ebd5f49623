// A tape whose rules record nodes, so that a derivative can be differentiated again.
#include <cmath>
#include <cstdio>
#include <optional>
#include <vector>

namespace {

struct Var {
  std::size_t at;  // a position on the tape
};

// Given g, the adjoint of the result y, a rule returns the part that goes to input k.
using Rule = Var (*)(std::size_t k, Var g, Var y);

struct Node {
  const char* op;
  double value;
  std::vector<Var> inputs;
  Rule rule;
};
std::vector<Node> tape;

Var record(const char* op, double value, const std::vector<Var>& inputs = {}, Rule rule = nullptr) {
  tape.push_back({op, value, inputs, rule});
  return {tape.size() - 1};
}
Var number(double value) { return record("number", value); }
double value(Var x) { return tape[x.at].value; }
Var input(Var y, std::size_t k) { return tape[y.at].inputs[k]; }

// Each rule is written with these same ops, so running it adds nodes to the tape.
Var operator+(Var a, Var b) {
  return record("add", value(a) + value(b), {a, b}, [](std::size_t, Var g, Var) { return g; });
}
Var operator*(Var a, Var b) {
  const Rule rule = [](std::size_t k, Var g, Var y) { return g * input(y, 1 - k); };
  return record("multiply", value(a) * value(b), {a, b}, rule);
}
Var cos(Var x);
Var sin(Var x) {
  const Rule rule = [](std::size_t, Var g, Var y) { return g * cos(input(y, 0)); };
  return record("sin", std::sin(value(x)), {x}, rule);
}
Var cos(Var x) {
  const Rule rule = [](std::size_t, Var g, Var y) { return number(-1) * g * sin(input(y, 0)); };
  return record("cos", std::cos(value(x)), {x}, rule);
}

// The sweep of step 4, but each adjoint is a Var.
Var grad(Var y, Var x) {
  std::vector<std::optional<Var>> adjoint(tape.size());
  adjoint[y.at] = number(1);
  for (std::size_t i = y.at; i > x.at; --i) {
    if (!adjoint[i]) continue;  // y does not depend on this node
    for (std::size_t k = 0; k < tape[i].inputs.size(); ++k) {
      const Var part = tape[i].rule(k, *adjoint[i], {i});
      std::optional<Var>& sum = adjoint[input({i}, k).at];
      sum = sum ? *sum + part : part;
    }
  }
  return adjoint[x.at] ? *adjoint[x.at] : number(0);
}

void print_nodes(const char* title, std::size_t first) {
  std::printf("%s\n", title);
  for (std::size_t i = first; i < tape.size(); ++i) {
    std::printf("  %zu: %7.3f  %s", i, tape[i].value, tape[i].op);
    for (const Var each : tape[i].inputs) std::printf(" %zu", each.at);
    std::printf("\n");
  }
}

}  // namespace

int main() {
  const Var x = number(3), y = x * sin(x);
  print_nodes("y = x sin(x)", 0);
  const Var slope = grad(y, x);
  print_nodes("its slope", y.at + 1);
  const Var curvature = grad(slope, x);

  const double by_hand = 2 * std::cos(3) - 3 * std::sin(3);
  std::printf("its second derivative is %.6f, and by hand %.6f\n", value(curvature), by_hand);
  return std::abs(value(curvature) - by_hand) < 1e-12 ? 0 : 1;
}
