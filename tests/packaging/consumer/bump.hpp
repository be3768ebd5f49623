#pragma once

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

// bump(x) = e^(-x^2).
struct Bump {
  static constexpr auto name = "bump";
  template <class V>
  static V value(V x) {
    return exp(-x * x);
  }
  static tg::Var vjp(tg::Var g, tg::Var y, tg::Var x) { return -2 * g * x * y; }
};
inline tg::Var bump(tg::Arg x) { return tg::elementwise<Bump>(x); }
