#include <tapegrad/core/kernels/noise.hpp>
#include <tapegrad/core/tensor/random.hpp>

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

}  // namespace

void prepare_uniform(ThisLevel, Call& call, Dtype dtype) {
  call.kernel = dtype == f32 ? draw_uniform<float> : draw_uniform<double>;
}

}  // namespace tapegrad
