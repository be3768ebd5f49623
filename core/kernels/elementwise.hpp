// Turns an op's `value` into its kernels.
#pragma once

#include <utility>

#include <tapegrad/core/kernels/call.hpp>
#include <tapegrad/core/kernels/vector_maths.hpp>

namespace tapegrad {

// Kernels stretch one number, one row or one column; other inputs are broadcast beforehand.
inline bool kernels_can_broadcast(const Shape& from, const Shape& to) {
  return from.rows() == 1 || from.rows() == to.rows();
}

inline namespace HWY_NAMESPACE {

template <class F, class T, class... Rest>
HWY_INLINE T scalar_value(T first, Rest... rest) {
  using One = Pack<T, 1>;
  return One(F::value(One(first), One(rest)...)).first();
}

template <class F, class Indices>
struct ElementwiseKernels;

template <class F, std::size_t... I>
struct ElementwiseKernels<F, std::index_sequence<I...>> {
  static constexpr std::size_t inputs = sizeof...(I);

  // Every input lies like the result, except input `Single`, which is one number.
  template <class T, std::size_t Single>
  [[gnu::flatten]] static void flat(const Call& call) {
    using P = Pack<T>;
    const T* const in[] = {call.in[I].as<T>()...};
    T* const out = call.out.as<T>();
    const P single = Single < inputs ? P(*in[Single % inputs]) : P();
    const std::size_t size = call.cols;
    std::size_t j = 0;
    do {
      P(F::value((I == Single ? single : P::load(in[I] + j))...)).store(out + j);
    } while ((j += P::lanes) < size);
  }

  template <class T>
  [[gnu::flatten]] static void by_rows(const Call& call) {
    using P = Pack<T>;
    const T* in[] = {call.in[I].as<T>()...};
    const bool stretch[] = {(call.rows == 1 ? call.in[I].shape.size() : call.in[I].stride) ==
                            1 ...};
    const std::size_t step[] = {call.in[I].shape.rows() == 1 ? 0
                                                             : std::size_t{call.in[I].stride}...};
    const std::size_t cols = call.cols, stride = call.out.stride;
    T* out = call.out.as<T>();
    for (std::size_t rows = call.rows; rows > 0; --rows, out += stride, ((in[I] += step[I]), ...)) {
      for (std::size_t j = 0; j < cols; j += P::lanes) {
        P(F::value((stretch[I] ? P(*in[I]) : P::load(in[I] + j))...)).store(out + j);
      }
    }
  }

  template <class T>
  static void prepare_as(Call& call) {
    const Shape& shape = call.out.shape;
    const std::size_t singles = (std::size_t{call.in[I].shape.size() == 1} + ...);
    const std::size_t whole = (std::size_t{call.in[I].shape.size() == shape.size()} + ...);
    const bool is_flat = whole == inputs || whole + singles == inputs;
    call.rows = is_flat ? 1 : shape.rows();
    call.cols = is_flat ? (shape.rows() - 1) * call.out.stride + shape.cols() : shape.cols();
    call.kernel = flat<T, inputs>;
    if constexpr (inputs > 1) {
      if (whole == inputs) return;
      call.kernel = by_rows<T>;
      if (is_flat && singles == 1) {
        ((call.kernel = call.in[I].shape.size() == 1 ? flat<T, I> : call.kernel), ...);
      }
    }
  }

  static void prepare(Call& call, Dtype dtype) {
    dtype == f32 ? prepare_as<float>(call) : prepare_as<double>(call);
  }

  template <class T>
  static void scalars_as(std::byte* const* operands, std::size_t count) {
    do {
      *reinterpret_cast<T*>(operands[0]) =
          scalar_value<F>(*reinterpret_cast<T*>(operands[I + 1])...);
      operands += inputs + 1;
    } while (--count > 0);
  }

  static void scalars(std::byte* const* operands, std::size_t count, Dtype dtype) {
    dtype == f32 ? scalars_as<float>(operands, count) : scalars_as<double>(operands, count);
  }

  static Code code(std::span<const Code> in) { return F::value(in[I]...); }
};

template <class F, std::size_t Inputs>
constexpr Kernels elementwise_kernels() {
  static_assert(Inputs >= 1 && Inputs <= max_elementwise_inputs);
  using K = ElementwiseKernels<F, std::make_index_sequence<Inputs>>;
  Kernels kernels{.prepare = K::prepare, .scalars = K::scalars, .code = K::code};
  if constexpr (requires { F::algebra; }) kernels.algebra = F::algebra;
  return kernels;
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
