// Runs a user's own kernel, which sees plain contiguous arrays.
#pragma once

#include <utility>
#include <vector>

#include <tapegrad/core/kernels/call.hpp>

namespace tapegrad {

// An operand of an opaque op's kernel, in row-major order.
template <class T>
struct Array : std::span<T> {
  Shape shape;
};

template <class F, class T, std::size_t... I>
void run_opaque(const Call& call, std::index_sequence<I...>) {
  static thread_local std::vector<T> memory;
  memory.resize((call.in[I].shape.size() + ... + call.out.shape.size()));
  T* next = memory.data();
  const auto take = [&](const Shape& shape) {
    return View{reinterpret_cast<std::byte*>(std::exchange(next, next + shape.size())), shape,
                static_cast<std::uint32_t>(shape.cols())};
  };
  const View out = take(call.out.shape), in[] = {take(call.in[I].shape)...};
  std::fill_n(out.as<T>(), out.shape.size(), T{0});
  (copy_values(in[I], dtype_of<T>, call.in[I], dtype_of<T>), ...);
  call.settings.as<F>().kernel(
      Array<T>{{out.as<T>(), out.shape.size()}, out.shape},
      Array<const T>{{in[I].template as<T>(), in[I].shape.size()}, in[I].shape}...);
  copy_values(call.out, dtype_of<T>, out, dtype_of<T>);
}

template <class F, std::size_t Inputs>
constexpr Kernels opaque_kernels() {
  return {.prepare = [](Call& call, Dtype dtype) {
    with_type(dtype, [&]<class T>(T) {
      call.kernel = [](const Call& c) { run_opaque<F, T>(c, std::make_index_sequence<Inputs>{}); };
    });
  }};
}

}  // namespace tapegrad
