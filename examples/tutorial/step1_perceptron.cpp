// One threshold unit learns AND and OR, and cannot learn XOR.
#include <array>

#include <fmt/format.h>

namespace {

// Returns whether some pass over the four rows made no mistake.
bool learn(const char* gate, const std::array<int, 4>& targets) {
  std::array<int, 3> w{};
  for (int epoch = 1; epoch <= 1000; ++epoch) {
    int mistakes = 0;
    for (int row = 0; row < 4; ++row) {
      const std::array<int, 3> x{row / 2, row % 2, -1};  // the weight of -1 is the threshold
      const int y = w[0] * x[0] + w[1] * x[1] + w[2] * x[2] > 0;
      for (int i = 0; i < 3; ++i) w[i] += (targets[row] - y) * x[i];
      mistakes += y != targets[row];
    }
    if (mistakes > 0) continue;
    fmt::print("{}: {} x1 + {} x2 > {}, in epoch {}\n", gate, w[0], w[1], w[2], epoch);
    return true;
  }
  fmt::print("{}: still wrong after 1000 epochs\n", gate);
  return false;
}

}  // namespace

int main() {
  return learn("AND", {0, 0, 0, 1}) && learn("OR", {0, 1, 1, 1}) && !learn("XOR", {0, 1, 1, 0}) ? 0
                                                                                                : 1;
}
