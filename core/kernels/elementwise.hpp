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

template <class F>
concept Cheap = std::is_empty_v<F> && requires { F::is_cheap; };

inline namespace HWY_NAMESPACE {

template <class F, class T, class... Rest>
HWY_INLINE T scalar_value(F f, T first, Rest... rest) {
  using One = Pack<T, 1>;
  return One(f.value(One(first), One(rest)...)).first();
}

template <class F, class Indices>
struct ElementwiseKernels;

template <class F, std::size_t... I>
struct ElementwiseKernels<F, std::index_sequence<I...>> {
  static constexpr std::size_t inputs = sizeof...(I);

  // The inputs whose bits are set in `Singles` are one number; the others lie like the result.
  template <class T, unsigned Singles>
  [[gnu::flatten]] static void flat(const Call& call) {
    using P = Pack<T>;
    F f = call.settings.as<F>();
    const T* const in[] = {call.in[I].as<T>()...};
    const P single[] = {(Singles >> I & 1 ? P(*in[I]) : P())...};
    T* const out = call.out.as<T>();
    const std::size_t size = call.cols;
    std::size_t j = 0;
    do {
      P(f.value((Singles >> I & 1 ? single[I] : P::load(in[I] + j))...)).store(out + j);
    } while ((j += P::lanes) < size);
  }

  template <class T>
  [[gnu::flatten]] static void by_rows(const Call& call) {
    using P = Pack<T>;
    F f = call.settings.as<F>();
    const T* in[] = {call.in[I].as<T>()...};
    const bool stretch[] = {(call.rows == 1 ? call.in[I].shape.size() : call.in[I].stride) ==
                            1 ...};
    const std::size_t step[] = {call.in[I].shape.rows() == 1 ? 0
                                                             : std::size_t{call.in[I].stride}...};
    const std::size_t cols = call.cols, stride = call.out.stride;
    T* out = call.out.as<T>();
    for (std::size_t rows = call.rows; rows > 0; --rows, out += stride, ((in[I] += step[I]), ...)) {
      for (std::size_t j = 0; j < cols; j += P::lanes) {
        P(f.value((stretch[I] ? P(*in[I]) : P::load(in[I] + j))...)).store(out + j);
      }
    }
  }

  template <class T>
  static void prepare_as(Call& call) {
    const Shape& shape = call.out.shape;
    const std::size_t size = shape.size();
    const unsigned singles = ((unsigned{call.in[I].shape.size() != size} << I) | ...);
    const bool is_flat = ((call.in[I].shape.size() == size || call.in[I].shape.size() == 1) && ...);
    call.rows = is_flat ? 1 : shape.rows();
    call.cols = is_flat ? (shape.rows() - 1) * call.out.stride + shape.cols() : shape.cols();
    call.kernel = flat<T, 0>;
    if constexpr (inputs > 1) {
      if (singles == 0) return;
      call.kernel = by_rows<T>;
      // Worth a kernel of their own: single numbers as the last inputs, or one among a few.
      const auto offer = [&]<unsigned Singles>() {
        if (is_flat && singles == Singles) call.kernel = flat<T, Singles>;
      };
      constexpr unsigned all = (1U << inputs) - 1;
      (offer.template operator()<I == 0 ? 0 : (all >> I << I)>(), ...);
      if constexpr (inputs <= 3) (offer.template operator()<1U << I>(), ...);
    }
  }

  static void prepare(Call& call, Dtype dtype) {
    dtype == f32 ? prepare_as<float>(call) : prepare_as<double>(call);
  }

  template <class T>
  static void scalars(void* memory, const std::uint32_t* places, std::size_t count) {
    T* const numbers = static_cast<T*>(memory);
    do {
      numbers[places[0]] = scalar_value(F(), numbers[places[I + 1]]...);
      places += inputs + 1;
    } while (--count > 0);
  }

  static double number(double a, double b) { return scalar_value(F(), (I == 0 ? a : b)...); }

  static Code code(std::span<const Code> in, const Settings& settings) {
    return settings.as<F>().value(in[I]...);
  }
};

template <class F, std::size_t Inputs>
constexpr Kernels elementwise_kernels() {
  static_assert(Inputs >= 1 && Inputs <= max_elementwise_inputs);
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
  static_assert(sizeof(F) == 0, "-ffast-math makes an op's vector maths wrong; add -fno-fast-math");
#endif
  using K = ElementwiseKernels<F, std::make_index_sequence<Inputs>>;
  Kernels kernels{.prepare = K::prepare, .code = K::code};
  if constexpr (std::is_empty_v<F>) {
    kernels.scalars_f32 = K::template scalars<float>;
    kernels.scalars_f64 = K::template scalars<double>;
    if constexpr (Inputs <= 2) kernels.number = K::number;
  }
  if constexpr (requires { F::algebra; }) kernels.algebra = F::algebra;
  kernels.is_cheap = Cheap<F>;
  return kernels;
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
