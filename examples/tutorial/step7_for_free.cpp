// A new activation, a penalty and a second derivative, with no new backward pass.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

// softsign(x) = x / (1 + |x|). Its slope is (1 - |y|)^2.
struct Softsign {
  static constexpr auto name = "softsign";
  template <class V>
  static V value(V x) {
    return x / (1 + abs(x));
  }
  template <class V>
  static V vjp(V g, V y, V /*x*/) {
    return g * square(1 - abs(y));
  }
};
tg::Var softsign(tg::Arg x) { return tg::elementwise<Softsign>(x); }

}  // namespace

int main() {
  const tg::Parameter w(tg::Tensor({2, 1}, {0.5, -0.25}), "w");
  const auto loss = [&] {
    const tg::Var x = tg::variable(tg::Tensor({1, 2}, {1, 3})).named("x");
    const tg::Var t = tg::variable(tg::Tensor({1, 1}, {1})).named("t");
    const tg::Var y = softsign(matmul(x, w)).named("y");
    const tg::Var error = half_sse(y, t);
    return error + 0.01 * sum(square(w));
  };
  fmt::print("{}\n\n", tg::explain(loss));

  const tg::Tape tape;
  const tg::Var x = tg::variable(1.0);
  const double curvature = tg::grad(tg::grad(softsign(x), x), x).item();
  fmt::print("softsign''(1) = {}\n", curvature);

  const tg::CheckReport report = tg::check_gradients(softsign);
  if (!report.passed) fmt::print("{}\n", report);
  return report.passed && curvature == -0.25 ? 0 : 1;  // -2 / (1 + x)^3
}
