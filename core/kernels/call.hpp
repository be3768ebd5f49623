// The interface between ops and whatever runs them.
#pragma once

#include <span>

#include <tapegrad/core/kernels/code.hpp>
#include <tapegrad/core/tensor/view.hpp>
#include <tapegrad/core/var.hpp>

namespace tapegrad {

// One run of a kernel. An op's `prepare` looks at the shapes once, and picks the kernel.
struct Call {
  void (*kernel)(const Call&) = nullptr;
  std::span<const View> in{};
  View out{};
  Attributes attributes{};
  std::size_t rows = 0, cols = 0, depth = 0;  // loop bounds, left by `prepare` for the kernel
  std::size_t first_row = 0;                  // where the operands are a tile of larger tensors

  void operator()() const { kernel(*this); }
};

inline constexpr std::size_t max_elementwise_inputs = 8;

// What a plan may assume that an op is: a + b (or a sum along axes), a * b, a * b + c, a slice.
enum class Algebra : std::uint8_t { none, sum, product, product_sum, slice };

struct Kernels {
  void (*prepare)(Call&, Dtype) = nullptr;
  // True if the result is the first input's memory, so that there is nothing to run.
  bool (*is_view)(const Shape& from, const Shape& to, Dtype) = nullptr;
  Algebra algebra = Algebra::none;

  // Elementwise ops only. `scalars` computes single numbers: each takes a pointer to the result
  // and one to each input from `operands`. `code` writes the formula in C.
  using Scalars = void (*)(std::byte* const* operands, std::size_t count);
  Scalars scalars_f32 = nullptr, scalars_f64 = nullptr;
  Code (*code)(std::span<const Code> inputs) = nullptr;

  Scalars scalars(Dtype dtype) const { return dtype == f32 ? scalars_f32 : scalars_f64; }
};

inline constexpr Kernels pass_through{
    .is_view = [](const Shape&, const Shape&, Dtype) { return true; }};

}  // namespace tapegrad
