#include <tapegrad/core/kernels/noise.hpp>
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/dropout.hpp>
#include <tapegrad/ops/trigonometric.hpp>

namespace tapegrad {
namespace {

constexpr Op uniform_op{"uniform", Kind::opaque, no_gradient, {.prepare = prepare_uniform}};

Tensor key_from(std::uint64_t seed, Dtype dtype) {
  Random random(seed);
  const auto digit = [&] { return static_cast<double>(random.below(1 << 24)); };
  return {{2}, {digit(), digit()}, dtype};
}

}  // namespace

Generator::Generator(Seed seed, Dtype dtype)
    : key_(key_from(FreshSeeds::unless(seed), dtype)), draws_(dtype) {}

Var Generator::uniform(const Shape& shape) const {
  const Var numbers = record(uniform_op, {key_, draws_.low, draws_.high}, shape);
  draws_.advance();
  return numbers;
}

// Box and Muller's transform.
Var Generator::normal(const Shape& shape) const {
  const Var radius = sqrt(-2 * log(1 - uniform(shape)));
  return radius * cos(2 * std::numbers::pi * uniform(shape));
}

Var dropout(Arg x, double p, const Generator& generator) {
  if (!(p >= 0 && p <= 1)) fail_at(site_of(x), "dropout: the probability {} is not from 0 to 1", p);
  if (p == 0) return identity(x);
  const Caller caller(x);
  return x * where(generator.uniform(x.shape()) < p, 0, p < 1 ? 1 / (1 - p) : 0);
}

}  // namespace tapegrad
