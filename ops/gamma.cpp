#include <tapegrad/ops/gamma.hpp>
#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/trigonometric.hpp>

namespace tapegrad {
namespace {

// Derivative n + 1 of lgamma, for x > 0: the sum of (-1)^(n+1) n! / (x + i)^(n+1) over i. After
// twelve terms, the rest is Euler and Maclaurin's series.
struct Polygamma {
  static constexpr auto name = "polygamma";
  static constexpr bool has_fixed_rule = true;
  int n;
  template <class V>
  V value(V x) const {
    const auto power = [](V base, int exponent) {
      V result = 1;
      for (int i = 0; i < exponent; ++i) result *= base;
      return result;
    };
    const V z = 1 / (x + 12);
    V total = (n == 0 ? -log(x + 12) : power(z, n) / n) + power(z, n + 1) / 2;
    double factor = (n + 1) / 2.0;  // (n + k - 1)! / (n! k!)
    for (int k = 2; const double bernoulli :
                    {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6}) {
      total += bernoulli * factor * power(z, n + k);
      factor *= (n + k) * (n + k + 1.0) / ((k + 1) * (k + 2));
      k += 2;
    }
    for (int i = 11; i >= 0; --i) total += power(1 / (x + i), n + 1);
    return total * (std::tgamma(n + 1) * (n % 2 == 0 ? -1 : 1));
  }
  Var vjp(Var g, Var /*y*/, Var x) const { return g * elementwise(Polygamma{n + 1}, x); }
};

}  // namespace

// Below 0, by reflection: digamma(x) = digamma(1 - x) - pi cos(pi x) / sin(pi x).
Var digamma(Arg x) {
  const Caller caller(x);
  const Mask reflects = x < 0;
  const Var angle = std::numbers::pi * where(reflects, x - round(x), 0.25);
  return elementwise(Polygamma{0}, where(reflects, 1 - x, x)) -
         where(reflects, std::numbers::pi * cos(angle) / sin(angle), 0);
}

}  // namespace tapegrad
