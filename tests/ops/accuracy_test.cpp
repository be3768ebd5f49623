// The vector maths against libm in long double. TAPEGRAD_ULP_SAMPLES raises the number of points
// and prints the errors.
#include <algorithm>
#include <bit>

#include <support/catch.hpp>

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/all.hpp>

namespace {

struct Function {
  const char* name;
  tg::Var (*ours)(tg::Arg);
  long double (*exact)(long double);
};

// clang-format off
#define LIBM(name) {#name, tg::name, [](long double x) { return std::name(x); }}
const Function functions[] = {
    LIBM(exp), LIBM(exp2), LIBM(expm1), LIBM(log), LIBM(log2), LIBM(log10), LIBM(log1p), LIBM(sqrt),
    LIBM(cbrt), LIBM(erf), LIBM(erfc), LIBM(sin), LIBM(cos), LIBM(tan), LIBM(asin), LIBM(acos),
    LIBM(atan), LIBM(sinh), LIBM(cosh), LIBM(tanh), LIBM(asinh), LIBM(acosh), LIBM(atanh),
    LIBM(floor), LIBM(ceil), LIBM(trunc),
    // clang-format on
    {"round", tg::round, [](long double x) { return std::rint(x); }},
    {"pow 3", [](tg::Arg x) { return pow(x, 3); }, [](long double x) { return x * x * x; }},
    {"pow 4", [](tg::Arg x) { return pow(x, 4); }, [](long double x) { return x * x * x * x; }},
    {"atan2 of x", [](tg::Arg x) { return atan2(x, -0.75); },
     [](long double x) { return std::atan2(x, -0.75L); }},
    {"atan2 by x", [](tg::Arg x) { return atan2(1.25, x); },
     [](long double x) { return std::atan2(1.25L, x); }},
    {"hypot", [](tg::Arg x) { return hypot(x, 0.75); },
     [](long double x) { return std::hypot(x, 0.75L); }},
    {"sigmoid", tg::sigmoid, [](long double x) { return 1 / (1 + std::exp(-x)); }},
    {"softplus", tg::softplus, [](long double x) { return x > 99 ? x : std::log1p(std::exp(x)); }},
};

// Random bit patterns, which cover every exponent, and the places where the methods are weakest.
template <class T>
std::vector<double> points(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  std::vector<double> x{NAN};
  for (const double size :
       {T(0), T(1), Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity()}) {
    x.insert(x.end(), {size, -size});
  }
  tg::Random random(0);
  while (x.size() < count) {
    x.push_back(std::bit_cast<T>(static_cast<Bits>(random.next())));
    for (const double reach : {1.0, 7.0, 110.0, 760.0}) x.push_back(random.uniform(-reach, reach));
    x.push_back(std::exp2(random.uniform(-30, 31)));
    x.push_back(std::floor(std::exp2(random.uniform(0, 30))) * std::numbers::pi / 2);
  }
  return x;
}

template <class T>
double ulps(T ours, long double exact) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded) || std::isnan(ours))
    return std::isnan(rounded) == std::isnan(ours) ? 0 : HUGE_VAL;
  if (std::signbit(ours) != std::signbit(rounded)) return HUGE_VAL;
  if (std::isinf(rounded) && ours == rounded) return 0;
  const T size =
      std::clamp(std::abs(rounded), std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  const int last_place = std::ilogb(size) - std::numeric_limits<T>::digits + 1;
  return static_cast<double>(std::ldexp(std::abs(ours - exact), -last_place));
}

template <class T>
void measure() {
  const char* requested = std::getenv("TAPEGRAD_ULP_SAMPLES");
  const std::vector<double> at = points<T>(requested ? std::stoull(requested) : 20'000);
  const tg::Tensor x({at.size()}, at, tg::dtype_of<T>);
  for (const Function& function : functions) {
    const tg::Tape tape(x.dtype());
    const tg::Tensor y = function.ours(x).value();
    double worst = 0, where = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double error = ulps(static_cast<T>(y[i]), function.exact(x[i]));
      if (error > worst) worst = error, where = x[i];
    }
    const auto line =
        fmt::format("{} {}: {:.2f} ulp at {}", function.name, x.dtype(), worst, where);
    if (requested) fmt::print("{}\n", line);
    INFO(line);
    CHECK(worst <= 4);
  }
}

}  // namespace

TEST_CASE("vector maths is within 4 ulp over the whole range") {
  measure<float>();
  measure<double>();
}
