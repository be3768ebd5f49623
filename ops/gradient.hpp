#pragma once

#include <tapegrad/ops/derivatives.hpp>

namespace tapegrad {

// The first derivatives of a single number y as plain numbers: all elements of each variable, flat
// and in order. It leaves no node on the tape, and on scalar code it is much faster than grad.
std::vector<double> gradient(Arg y, const WrtList& wrt);
inline std::vector<double> gradient(Arg y, const std::derived_from<Var> auto& x) {
  return gradient(y, WrtList{Wrt(x)});
}
inline std::vector<double> gradient(Arg y, const std::same_as<Parameter> auto& x) {
  return gradient(y, WrtList{Wrt(x)});
}

}  // namespace tapegrad
