// Pack: a vector of numbers that reads like one number. It is the type on which an op's `value`
// runs. Its namespace carries the name of the Highway target, so that files compiled with
// different CPU flags never share a definition.
#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#if (defined(__ARM_FEATURE_SVE) || defined(__riscv_vector)) && !defined(HWY_DISABLED_TARGETS)
// Vectors of unknown length cannot be members of a class.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
#if defined(__AVX512VBMI2__) && !defined(HWY_WANT_AVX3_DL)
#define HWY_WANT_AVX3_DL  // Highway 1.0 does not compile for these CPUs without it
#endif
#if defined(__aarch64__) && !defined(TOOLCHAIN_MISS_SYS_AUXV_H)
// Turns off run-time dispatch, for which Highway 1.0 makes NEON code need the crypto extension.
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif
#include <hwy/highway.h>

#include <tapegrad/core/kernels/levels.hpp>
#include <tapegrad/core/kernels/maths_list.hpp>

namespace tapegrad {
inline namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t pack_bytes = TAPEGRAD_LEVEL == 2 ? 64 : least_vector_bytes;

template <class T, std::size_t MaxLanes = pack_bytes / sizeof(T)>
struct Pack : on_numbers::Number {
  using Number = T;
  using Tag = hn::CappedTag<T, MaxLanes>;
  static constexpr Tag tag{};
  static constexpr std::size_t lanes = hn::MaxLanes(tag);

  static constexpr T smallest_normal = std::numeric_limits<T>::min();

  hn::Vec<Tag> raw;

  Pack() : raw(hn::Zero(tag)) {}
  Pack(hn::Vec<Tag> vector) : raw(vector) {}
  template <class Scalar>
    requires std::is_arithmetic_v<Scalar>
  Pack(Scalar value) : raw(hn::Set(tag, static_cast<T>(value))) {}

  static Pack load(const T* from) { return hn::LoadU(tag, from); }
  void store(T* to) const { hn::StoreU(raw, tag, to); }
  T first() const { return hn::GetLane(raw); }

  struct Mask {
    hn::Mask<Tag> raw;
    friend Mask operator&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
    friend Mask operator|(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
    friend Mask operator&&(Mask a, Mask b) { return a & b; }
    friend Mask operator||(Mask a, Mask b) { return a | b; }
    friend Mask operator!(Mask a) { return {hn::Not(a.raw)}; }
    bool all() const { return hn::AllTrue(tag, raw); }
  };
  static Mask first_lanes(std::size_t count) { return {hn::FirstN(tag, count)}; }

  friend Pack operator+(Pack a, Pack b) { return hn::Add(a.raw, b.raw); }
  friend Pack operator-(Pack a, Pack b) { return hn::Sub(a.raw, b.raw); }
  friend Pack operator*(Pack a, Pack b) { return hn::Mul(a.raw, b.raw); }
  friend Pack operator/(Pack a, Pack b) { return hn::Div(a.raw, b.raw); }
  friend Pack operator-(Pack a) { return hn::Neg(a.raw); }
  friend Pack& operator+=(Pack& a, Pack b) { return a = a + b; }
  friend Pack& operator-=(Pack& a, Pack b) { return a = a - b; }
  friend Pack& operator*=(Pack& a, Pack b) { return a = a * b; }
  friend Pack& operator/=(Pack& a, Pack b) { return a = a / b; }

  friend Mask operator<(Pack a, Pack b) { return {hn::Lt(a.raw, b.raw)}; }
  friend Mask operator<=(Pack a, Pack b) { return {hn::Le(a.raw, b.raw)}; }
  friend Mask operator>(Pack a, Pack b) { return b < a; }
  friend Mask operator>=(Pack a, Pack b) { return b <= a; }
  friend Mask operator==(Pack a, Pack b) { return {hn::Eq(a.raw, b.raw)}; }
  friend Mask operator!=(Pack a, Pack b) { return !(a == b); }  // Highway's Ne is false for NaN
  friend Mask isnan(Pack x) { return {hn::IsNaN(x.raw)}; }
  friend Pack where(Mask mask, Pack a, Pack b) { return hn::IfThenElse(mask.raw, a.raw, b.raw); }

  // Both pass NaN on, which the processor's own instructions do not.
  friend Pack max(Pack a, Pack b) { return where(a < b || isnan(b), b, a); }
  friend Pack min(Pack a, Pack b) { return where(b < a || isnan(b), b, a); }
  friend Pack abs(Pack x) { return hn::Abs(x.raw); }
  friend Pack sqrt(Pack x) { return hn::Sqrt(x.raw); }
  friend Pack fma(Pack a, Pack b, Pack c) { return hn::MulAdd(a.raw, b.raw, c.raw); }

  // Applies a function of plain numbers to each lane.
  template <class F>
  static Pack each_lane(F function, Pack a, Pack b = {}) {
    if constexpr (lanes == 1) return function(a.first(), b.first());
    T left[lanes], right[lanes];
    a.store(left);
    b.store(right);
    for (std::size_t i = 0; i < lanes; ++i) left[i] = function(left[i], right[i]);
    return load(left);
  }

  // std::lgamma would write its sign to a global.
  friend Pack lgamma(Pack x) {
    return each_lane([sign = 0](T a, T) mutable { return static_cast<T>(::lgamma_r(a, &sign)); },
                     x);
  }

  // A function is vector_NAME from vector_maths.hpp if there is one, else libm's on each lane.
  // For one number libm is the quicker, but for its tanh.
#define TAPEGRAD_FUNCTION(name)                                       \
  friend HWY_INLINE Pack name(Pack x) {                               \
    if constexpr ((lanes > 1 || std::string_view(#name) == "tanh") && \
                  requires { vector_##name(x); }) {                   \
      return vector_##name(x);                                        \
    } else {                                                          \
      return each_lane([](T a, T) { return std::name(a); }, x);       \
    }                                                                 \
  }
  TAPEGRAD_UNARY_MATHS(TAPEGRAD_FUNCTION)
#undef TAPEGRAD_FUNCTION
#define TAPEGRAD_FUNCTION(name)                                         \
  friend HWY_INLINE Pack name(Pack x, Pack y) {                         \
    if constexpr (requires { vector_##name(x, y); }) {                  \
      return vector_##name(x, y);                                       \
    } else {                                                            \
      return each_lane([](T a, T b) { return std::name(a, b); }, x, y); \
    }                                                                   \
  }
  TAPEGRAD_BINARY_MATHS(TAPEGRAD_FUNCTION)
#undef TAPEGRAD_FUNCTION
};

}  // namespace HWY_NAMESPACE
}  // namespace tapegrad
