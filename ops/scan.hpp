// Loops that are recorded as one node, however many steps they take. Only the states are kept for
// the gradient, and the inside of a step is computed again.
//
// The state is a Var, or several: {a, b}, or an array, vector, pair or tuple. The step takes them
// as they were given or one by one, and returns as many, in the same shapes.
//
// The step is called twice. If it looks at a value, assigns to a parameter or does something else
// the second time, it is called for every step, as in a plain loop.
#pragma once

#include <tuple>

#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace detail {

using Vars = std::vector<Var>;
using LoopStep = FunctionRef<Vars(const Vars& states, const Vars& items)>;
Vars scan(LoopStep step, const Vars& first, const Vars& sequences, Site site);
Vars iterate(LoopStep step, const Vars& first, std::int64_t steps, Site site);

template <class T>
Vars vars_of(const T& given) {
  if constexpr (std::is_convertible_v<T, Var>) {
    return {Var(given)};
  } else if constexpr (requires { given.begin(); }) {
    return {given.begin(), given.end()};
  } else {
    return std::apply([](const auto&... each) { return Vars{Var(each)...}; }, given);
  }
}

// The Vars in a container of T's kind.
template <class T>
auto held_like(const Vars& all) {
  if constexpr (std::is_convertible_v<T, Var>) {
    return all[0];
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    return call_with_each<std::tuple_size_v<T>>(
        []<class... V>(V... each) {
          if constexpr (requires(T given) { given.begin(); })
            return std::array{each...};
          else if constexpr (requires(T given) { given.first; })
            return std::pair{each...};
          else
            return std::tuple{each...};
        },
        [&](std::size_t k) { return all[k]; });
  } else {
    return all;
  }
}

template <class State>
Vars call_step(auto& step, const Vars& states, const auto&... item) {
  auto held = held_like<State>(states);
  if constexpr (requires { step(held, item...); }) {
    return vars_of(step(held, item...));
  } else if constexpr (requires { step(states, item...); }) {
    return vars_of(step(states, item...));
  } else {
    return std::apply([&](auto... each) { return vars_of(step(each..., item...)); }, held);
  }
}

// A step that changes itself, as a mutable lambda with a counter does, counts as reading a value.
template <class State, class Step>
Vars take_step(Step& step, const Vars& states, const auto&... item) {
  const std::span bytes = std::as_bytes(std::span(&step, !std::is_empty_v<Step>));
  const std::vector before(bytes.begin(), bytes.end());
  Vars next = call_step<State>(step, states, item...);
  if (!std::ranges::equal(bytes, before)) current_tape().note_read(no_index);
  return next;
}

}  // namespace detail

// state = step(state, x) for each x along the first axis of xs. Gives all the new states, stacked.
template <class State, class Sequence = std::vector<Var>>
auto scan(auto step, const State& first, const Sequence& xs, Site site = Site::current()) {
  const auto on_lists = [&](const detail::Vars& states, const detail::Vars& items) {
    return detail::take_step<State>(step, states, detail::held_like<Sequence>(items));
  };
  return detail::held_like<State>(
      detail::scan(on_lists, detail::vars_of(first), detail::vars_of(xs), site));
}
template <std::size_t N, class Sequence = std::vector<Var>>
auto scan(auto step, const Var (&first)[N], const Sequence& xs, Site site = Site::current()) {
  return scan(step, std::to_array(first), xs, site);
}

// state = step(state), so many times. Gives the last state.
template <class State>
auto iterate(auto step, const State& first, std::integral auto steps, Site site = Site::current()) {
  const auto on_lists = [&](const detail::Vars& states, const detail::Vars& /*items*/) {
    return detail::take_step<State>(step, states);
  };
  return detail::held_like<State>(
      detail::iterate(on_lists, detail::vars_of(first), static_cast<std::int64_t>(steps), site));
}
template <std::size_t N>
auto iterate(auto step, const Var (&first)[N], std::integral auto steps,
             Site site = Site::current()) {
  return iterate(step, std::to_array(first), steps, site);
}

}  // namespace tapegrad
