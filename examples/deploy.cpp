// Trains XOR, and writes a C header of the model, one of its input gradient, and a report.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

int main() {
  const tg::Dataset data = tg::model_file("xor").dataset();
  const tg::Model model = tg::train("xor", data, {{"hidden", "4"}});
  tg::write_atomically("gate.h", tg::export_c("gate", model));

  const auto value_and_slope = [&](tg::Var x) {
    const tg::Var y = sum(model.forward(x));
    return std::array{y, grad(y, x)};
  };
  tg::write_atomically("slope.h", tg::export_c("slope", value_and_slope, {tg::Shape{1, 2}}));

  const tg::Outcome outcome = tg::outcome_of(model, data);
  tg::write_atomically("gate.html", tg::html_report(outcome));

  fmt::print("Wrote gate.h, slope.h and gate.html; accuracy {}\n", outcome.scores.accuracy);
  return outcome.scores.accuracy == 1 ? 0 : 1;
}
