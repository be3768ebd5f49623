#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/dropout.hpp>
#include <tapegrad/ops/trigonometric.hpp>

namespace tapegrad {
namespace {

// The finaliser of MurmurHash3: every bit of the result depends on every bit of x.
constexpr std::uint32_t scramble(std::uint32_t x) {
  x = (x ^ (x >> 16)) * 0x85ebca6b;
  x = (x ^ (x >> 13)) * 0xc2b2ae35;
  return x ^ (x >> 16);
}

template <class T>
void draw_uniform(const Call& call) {
  const auto digit = [&](std::size_t input, std::size_t i) {
    return static_cast<std::uint64_t>(call.in[input].as<T>()[i]);
  };
  const std::uint64_t key =
      Random(digit(0, 0) << 24 | digit(0, 1), digit(2, 0) << 24 | digit(1, 0)).next();
  const auto first = static_cast<std::uint32_t>(key),
             second = static_cast<std::uint32_t>(key >> 32);
  const auto rows = static_cast<std::uint32_t>(call.out.shape.rows());
  const auto cols = static_cast<std::uint32_t>(call.out.shape.cols());
  for (std::uint32_t i = 0; i < rows; ++i) {
    T* row = call.out.as<T>() + std::size_t{i} * call.out.stride;
    for (std::size_t j = 0, end = call.out.stride; j < end; ++j) {
      const std::uint32_t bits =
          scramble(scramble(first + i * cols + static_cast<std::uint32_t>(j)) ^ second);
      row[j] = static_cast<T>(static_cast<std::int32_t>(bits >> 8)) * static_cast<T>(0x1p-24);
    }
  }
}

constexpr Op uniform_op{
    "uniform", Kind::opaque, no_gradient, {.prepare = [](Call& call, Dtype dtype) {
      call.kernel = dtype == f32 ? draw_uniform<float> : draw_uniform<double>;
    }}};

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
