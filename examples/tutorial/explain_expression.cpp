// The derivative of any expression, as formulas and as a picture.
#include <iostream>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

int main() {
  const auto f = [] {
    const tg::Var x = tg::variable(3.0).named("x");
    return x * sin(x);
  };
  const tg::Explanation explanation = tg::explain(f);
  std::cout << explanation << '\n';

  const std::string dot = tg::to_dot(f, tg::Picture::backward);

  const double slope = explanation["dL/dx"].value.item();
  const bool right = std::abs(slope - (std::sin(3.0) + 3 * std::cos(3.0))) < 1e-12;
  return right && dot.find("cos(x)") != std::string::npos ? 0 : 1;
}
