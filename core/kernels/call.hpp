// The interface between ops and whatever runs them.
#pragma once

#include <span>

#include <tapegrad/core/kernels/code.hpp>
#include <tapegrad/core/kernels/settings.hpp>
#include <tapegrad/core/tensor/view.hpp>

namespace tapegrad {

// One run of a kernel. An op's `prepare` looks at the shapes once, and picks the kernel.
struct Call {
  void (*kernel)(const Call&) = nullptr;
  std::span<const View> in{};
  View out{};
  Settings settings{};
  std::size_t rows = 0, cols = 0, depth = 0;  // loop bounds, left by `prepare` for the kernel
  std::size_t first_row = 0;                  // where the operands are a tile of larger tensors

  void operator()() const { kernel(*this); }
};

inline constexpr std::size_t max_elementwise_inputs = 8;

// How the elements of an op's result depend on those of its inputs.
enum class Kind : std::uint8_t {
  leaf,         // no inputs
  elementwise,  // each on the same position of the inputs, which broadcast
  reduction,    // combines elements along axes
  matmul,
  transpose,
  layout,  // moves or repeats elements: reshape, slice, concat, broadcast
  index,   // the same, at positions that an input gives
  opaque,
};

// What a plan may assume that an op is.
enum class Algebra : std::uint8_t {
  none,
  sum,  // a + b, or a sum along axes
  difference,
  product,
  product_sum,  // a * b + c
  negation,
  choice,  // of which inputs count, so that a sweep has to mask the others
  broadcast,
  reshape,
  slice,
  gather,
  scatter,
  part,  // one of several results, which lies inside its input at the offset of its Part
};

using Prepare = void(Call&, Dtype);

struct Kernels {
  Prepare* prepare = nullptr;
  // True if the result is the first input's memory, so that there is nothing to run.
  bool (*is_view)(const Shape& from, const Shape& to, Dtype) = nullptr;
  Algebra algebra = Algebra::none;

  // Elementwise ops without settings only. `scalars` computes many single numbers in one array,
  // and takes from `places` the position of each result and then those of its inputs. In a chain,
  // each result is the first input of the next. `number` computes one.
  using Scalars = void (*)(void* numbers, const std::uint32_t* places, std::size_t count,
                           bool is_chain);
  Scalars scalars_f32 = nullptr, scalars_f64 = nullptr;
  double (*number)(double a, double b) = nullptr;
  bool is_cheap = false;  // an instruction or two: not worth a call, or gathering into vectors
  bool needs_one_shape = false;  // it cannot repeat an input, as other elementwise kernels can

  // In a plan, an op may take over the two calls before its own, if they are of these ops and give
  // its inputs 1 and 2. The kernel that it then prepares finds them just before its Call.
  struct Joint {
    std::array<const Kernels*, 2> earlier;
    Prepare* prepare;
  };
  const Joint* joint = nullptr;

  // Writes the formula in C. That of a reduction gets its total so far, from `neutral`, as well.
  Code (*code)(std::span<const Code> inputs, const Settings&) = nullptr;
  double neutral = 0;

  Scalars scalars(Dtype dtype) const { return dtype == f32 ? scalars_f32 : scalars_f64; }
};

// One result of a `scalars` kernel. input(k) is the address of each input.
template <class T>
void run_scalar(Kernels::Scalars kernel, std::byte* result, std::size_t inputs, auto input) {
  static constexpr std::uint32_t places[] = {0, 1, 2, 3, 4, 5, 6, 7, max_elementwise_inputs};
  T numbers[std::size(places)];
  for (std::size_t k = 0; k < inputs; ++k) std::memcpy(numbers + k + 1, input(k), sizeof(T));
  kernel(numbers, places, 1, false);
  std::memcpy(result, numbers, sizeof(T));
}

// Working memory of this thread's, which lasts until the next call for the same one of two uses.
std::byte* scratch_bytes(std::size_t use, std::size_t bytes);
template <class T>
T* scratch(std::size_t use, std::size_t count) {
  return reinterpret_cast<T*>(scratch_bytes(use, count * sizeof(T)));
}
[[noreturn]] void refuse_index(double position, std::size_t size);

inline constexpr Kernels pass_through{
    .is_view = [](const Shape&, const Shape&, Dtype) { return true; }};

}  // namespace tapegrad
