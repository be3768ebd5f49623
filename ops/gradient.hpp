#pragma once

#include <tapegrad/ops/derivatives.hpp>

namespace tapegrad {

namespace detail {
std::vector<double> gradient(const Arg& y, std::span<const Var> wrt);
// Like grad, for a caller that wants only the values: the results cannot be differentiated.
void first_derivatives(const Arg& y, std::span<const Var> wrt, std::span<Var> gradients);
}  // namespace detail

// The first derivatives of a single number y as plain numbers: all elements of each variable, flat
// and in order. It leaves no node on the tape, and on scalar code it is much faster than grad.
inline std::vector<double> gradient(Arg y, const WrtList& wrt) {
  return detail::gradient(y, wrt.seen_by(y));
}
template <std::same_as<Var> V>
std::vector<double> gradient(Arg y, const std::vector<V>& wrt) {
  return detail::gradient(y, wrt);
}
inline std::vector<double> gradient(Arg y, const std::derived_from<Var> auto& x) {
  return gradient(y, WrtList{Wrt(x)});
}
inline std::vector<double> gradient(Arg y, const std::same_as<Parameter> auto& x) {
  return gradient(y, WrtList{Wrt(x)});
}

}  // namespace tapegrad
