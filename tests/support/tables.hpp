#pragma once

#include <tapegrad/core/tensor/random.hpp>

// A CSV table whose `kind` follows from x and y, and whose `size` from x and `colour`.
inline std::string made_up_table(int rows, std::uint64_t seed = 0) {
  tapegrad::Random random(seed);
  std::string text = "x,y,colour,size,kind\n";
  for (int row = 0; row < rows; ++row) {
    const double x = random.normal(), y = random.normal();
    const bool red = random.below(2) == 0;
    text += fmt::format("{:.4f},{:.4f},{},{:.2f},{}\n", x, y, red ? "red" : "blue",
                        1000 + 50 * x + (red ? 80 : 0),
                        x * x + y * y < 1 ? "inner"
                        : x > 0           ? "right"
                                          : "left");
  }
  return text;
}
