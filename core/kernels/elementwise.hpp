// Turns an op's `value` into its kernels.
#pragma once

#include <utility>

#include <tapegrad/core/kernels/call.hpp>
#include <tapegrad/core/kernels/vector_maths.hpp>

namespace tapegrad {

// Kernels stretch their inputs themselves, unless the result is a column, which lies without rows.
inline bool kernels_can_broadcast(const Shape& from, const Shape& to) {
  return to.cols() > 1 || from.rows() == 1 || from.rows() == to.rows();
}

// A kernel goes through call.depth runs of call.rows rows: all its rows at once, or else a matrix
// at a time. This is where an input has those of one run.
struct RunOfRows {
  std::size_t first, step;
};
HWY_INLINE RunOfRows rows_in_run(const View& x, const Call& call, std::size_t run) {
  if (call.depth == 1) return {0, x.shape.rows() == 1 ? 0 : std::size_t{x.stride}};
  const auto inner = static_cast<std::uint32_t>(call.out.shape.aligned(1)),
             at = static_cast<std::uint32_t>(run);
  const std::size_t matrix = (x.shape.aligned(0) == 1 ? 0 : at / inner) * x.shape.aligned(1) +
                             (x.shape.aligned(1) == 1 ? 0 : at % inner);
  return {matrix * x.shape.aligned(2) * x.stride,
          x.shape.aligned(2) == 1 ? 0 : std::size_t{x.stride}};
}

template <class F>
concept Cheap = std::is_empty_v<F> && requires { F::is_cheap; };

// True of the ops that the library compiles; see TAPEGRAD_BUILT_IN.
template <class F>
inline constexpr bool is_compiled_in = false;

// The rule of F for its input K, as the `value` of another op, whose inputs are g, y and F's own.
template <class F, int K>
struct Slope {
  F f;
  auto value(auto g, auto y, auto x) { return f.vjp(g, y, x); }
  auto value(auto g, auto y, auto a, auto b) { return f.vjp(K, g, y, a, b); }
};

inline namespace HWY_NAMESPACE {

template <class F, std::size_t... I>
constexpr bool has_rule_on_numbers(std::index_sequence<I...>) {
  using One = Pack<double, 1>;
  if constexpr (sizeof...(I) == 1)
    return requires(F f, One x) { f.vjp(x, x, x); };
  else
    return requires(F f, One x) { f.vjp(0, x, x, (void(I), x)...); };
}
template <class F, std::size_t Inputs>
concept HasRuleOnNumbers = has_rule_on_numbers<F>(std::make_index_sequence<Inputs>{});

// The rules of cheap ops of two inputs are one op already.
template <class F, std::size_t Inputs>
concept HasSlopeKernels = (Inputs == 1 || (Inputs == 2 && !Cheap<F>)) &&
                          HasRuleOnNumbers<F, Inputs> && !requires { F::zero_is_no_gradient; };

// The type on which F runs for one number. Plain arithmetic is a little faster without a pack.
template <class F, class T>
using SingleFor = std::conditional_t<requires { F::is_arithmetic; }, T, Pack<T, 1>>;
template <class T>
HWY_INLINE auto plain(T x) {
  if constexpr (std::is_arithmetic_v<T>)
    return x;
  else
    return x.first();
}

template <class F, class T, class... Rest>
HWY_INLINE T scalar_value(F f, T first, Rest... rest) {
  using One = SingleFor<F, T>;
  return plain(One(f.value(One(first), One(rest)...)));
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
    const bool stretch[] = {
        (call.rows * call.depth == 1 ? call.in[I].shape.size() : call.in[I].stride) == 1 ...};
    const std::size_t cols = call.cols, stride = call.out.stride;
    T* out = call.out.as<T>();
    for (std::size_t run = 0; run < call.depth; ++run) {
      const RunOfRows rows[] = {rows_in_run(call.in[I], call, run)...};
      const T* in[] = {call.in[I].as<T>() + rows[I].first...};
      for (std::size_t left = call.rows; left > 0;
           --left, out += stride, ((in[I] += rows[I].step), ...)) {
        for (std::size_t j = 0; j < cols; j += P::lanes)
          P(f.value((stretch[I] ? P(*in[I]) : P::load(in[I] + j))...)).store(out + j);
      }
    }
  }

  // To save compile time, `Few` leaves out kernels: all but `flat` for 3 inputs, which must then
  // have one shape, and all but `by_rows` for more.
  template <class T, bool Few>
  static void prepare_as(Call& call) {
    const Shape& shape = call.out.shape;
    const std::size_t size = shape.size();
    const unsigned singles = ((unsigned{call.in[I].shape.size() != size} << I) | ...);
    const bool is_flat = ((call.in[I].shape.size() == size || call.in[I].shape.size() == 1) && ...);
    const bool is_one_run =
        ((call.in[I].shape.rows() == 1 || call.in[I].shape.rows() == shape.rows()) && ...);
    call.rows = is_flat ? 1 : is_one_run ? shape.rows() : shape.aligned(2);
    call.depth = is_one_run ? 1 : shape.aligned(0) * shape.aligned(1);
    call.cols = is_flat ? (shape.rows() - 1) * call.out.stride + shape.cols() : shape.cols();
    if constexpr (Few && inputs > 3)
      call.kernel = by_rows<T>;
    else
      call.kernel = flat<T, 0>;
    if constexpr (inputs > 1 && !Few) {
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

  template <bool Few>
  static void prepare(Call& call, Dtype dtype) {
    dtype == f32 ? prepare_as<float, Few>(call) : prepare_as<double, Few>(call);
  }

  template <class T>
  static void scalars(void* memory, const std::uint32_t* places, std::size_t count, bool is_chain) {
    T* const numbers = static_cast<T*>(memory);
    const std::uint32_t* const end = places + count * (inputs + 1);
    const auto run = [&](auto first_input) {
      T y = numbers[places[1]];
      do
        numbers[places[0]] = y =
            scalar_value(F(), (I == 0 ? first_input(y) : numbers[places[I + 1]])...);
      while ((places += inputs + 1) != end);
    };
    if constexpr (Cheap<F> && inputs > 1) {
      if (is_chain) return run([](T y) { return y; });  // sooner than through memory
    }
    run([&](T) { return numbers[places[1]]; });
  }

  static double number(double a, double b) { return scalar_value(F(), (I == 0 ? a : b)...); }

  static Code code(std::span<const Code> in, const Settings& settings) {
    return settings.as<F>().value(in[I]...);
  }
};

// Prepares F itself if K is -1, and else its Slope for input K.
template <class F, std::size_t Inputs, int K>
void prepare_here(Call& call, Dtype dtype) {
  if constexpr (K < 0) {
    ElementwiseKernels<F, std::make_index_sequence<Inputs>>::template prepare<false>(call, dtype);
  } else if constexpr (HasSlopeKernels<F, Inputs> && K < int{Inputs}) {
    ElementwiseKernels<Slope<F, K>, std::make_index_sequence<Inputs + 2>>::template prepare<true>(
        call, dtype);
  }
}

}  // namespace HWY_NAMESPACE

// The same at a higher CPU level, which has it for built-in ops.
template <class F, std::size_t Inputs, class Level>
void prepare_higher(int k, Call& call, Dtype dtype)
#if TAPEGRAD_LEVEL > 0
{
  (k < 0    ? prepare_here<F, Inputs, -1>
   : k == 0 ? prepare_here<F, Inputs, 0>
            : prepare_here<F, Inputs, 1>)(call, dtype);
}
#else
    ;
#endif

inline namespace HWY_NAMESPACE {

template <class F, std::size_t Inputs, int K>
void prepare_elementwise(Call& call, Dtype dtype) {
  at_chosen_level([&]<int Number>(CpuLevel<Number>) {
    if constexpr (Number > 0 && is_compiled_in<F>) {
      prepare_higher<F, Inputs, CpuLevel<Number>>(K, call, dtype);
    } else {
      prepare_here<F, Inputs, K>(call, dtype);
    }
  });
}

template <class F, std::size_t Inputs>
constexpr Kernels elementwise_kernels() {
  static_assert(Inputs >= 1 && Inputs <= max_elementwise_inputs);
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
  static_assert(sizeof(F) == 0, "-ffast-math makes an op's vector maths wrong; add -fno-fast-math");
#endif
  using K = ElementwiseKernels<F, std::make_index_sequence<Inputs>>;
  Kernels kernels{.prepare = prepare_elementwise<F, Inputs, -1>, .code = K::code};
  if constexpr (std::is_empty_v<F>) {
    kernels.scalars_f32 = K::template scalars<float>;
    kernels.scalars_f64 = K::template scalars<double>;
    if constexpr (Inputs <= 2) kernels.number = K::number;
  }
  if constexpr (requires { F::algebra; }) kernels.algebra = F::algebra;
  if constexpr (requires { F::joint; }) kernels.joint = &F::joint;
  kernels.is_cheap = Cheap<F>;
  return kernels;
}

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
