// The gradient checker. It compares the tape's derivatives with finite differences, in float64,
// and when they differ it looks for the node whose own rule is wrong. See docs/checking.md.
#pragma once

#include <functional>

#include <tapegrad/core/parameter.hpp>

namespace tapegrad {

struct CheckOptions {
  int order = 3;             // checks derivatives of orders 1 to this
  std::uint64_t seed = 0;    // of the output weights and the sample
  std::size_t samples = 32;  // the most elements of one input that are moved
  double tolerance = 1e-6;   // relative
  // A third opinion: the user's own gradient of a result that is one number, one for each input.
  std::vector<Tensor> by_hand{};
  // False compares by_hand with the tape and nothing else, for surrogate losses.
  bool finite_differences = true;
};

struct CheckReport {
  struct Input {
    std::string name;
    Shape shape;
    double error_vs_differences = 0;  // the largest relative error, over all orders
    std::optional<double> error_vs_hand{};
    bool passed = true;
    // Sampled elements that differences cannot judge: no derivative exists, or rounding hides it.
    std::size_t kinks = 0, lost_in_rounding = 0;
  };
  // The worst element of one input, at the lowest order that fails.
  struct Fault {
    std::size_t input, element;
    int order;
    double tape;
    std::optional<double> differences, hand{};  // `hand` is set if it is what disagrees
  };
  // The first node whose rule fails when it is checked alone, at the values that it had.
  struct Culprit {
    std::string op;
    Site site;
    Fault fault;  // `input` counts the op's own inputs
  };

  std::vector<Input> inputs{};
  bool passed = true;
  int order = 0;  // the highest that was compared with differences; 0 if none was
  std::vector<Fault> faults{};
  std::optional<Culprit> culprit{};
  std::size_t held_constant = 0;  // calls of stop_gradient, which the differences obey too
};

// A table with a line for each input, then any faults and the node to blame.
std::string to_string(const CheckReport& report);
std::ostream& operator<<(std::ostream& out, const CheckReport& report);

namespace detail {

using VarsFunction = std::function<Var(const std::vector<Var>&)>;
CheckReport check_function(const VarsFunction& f, const std::vector<Tensor>& inputs,
                           const CheckOptions& options);

// Calls f with as many Vars as it takes, or else with all of them in a vector.
template <class F, std::size_t... I>
Var call_with(F& f, const std::vector<Var>& x, Site site, std::index_sequence<I...>) {
  constexpr std::size_t count = sizeof...(I), most = 8;
  if constexpr (std::is_invocable_v<F&, decltype(Var(x[I]))...>) {
    if (x.size() != count) {
      tapegrad::fail_at(site, "check_gradients: the function takes {} inputs, not {}", count,
                        x.size());
    }
    if constexpr (std::is_pointer_v<F>) {  // an op passed by name has no line but the check's
      return f(Arg(x[I], site)...);
    } else {
      return f(Var(x[I])...);
    }
  } else if constexpr (count < most) {
    return call_with(f, x, site, std::make_index_sequence<count + 1>{});
  } else {
    return f(x);
  }
}

}  // namespace detail

// f is an op, or a function of one Var for each input or of a std::vector<Var>. Its result may have
// any shape.
template <class F>
CheckReport check_gradients(F f, const std::vector<Tensor>& inputs,
                            const CheckOptions& options = {}, Site site = Site::current()) {
  const auto call = [&](const std::vector<Var>& x) {
    return detail::call_with(f, x, site, std::index_sequence<0>{});
  };
  return detail::check_function(call, inputs, options);
}

// A whole model. Every call of `loss` starts from the same parameters and random state, so dropout
// draws the same mask each time, and the check leaves them as it found them.
CheckReport check_gradients(const std::function<Var()>& loss,
                            const std::vector<Parameter>& parameters,
                            const CheckOptions& options = {});

}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::CheckReport>
    : tapegrad::detail::TextFormatter<tapegrad::CheckReport> {};
