// The gradient checker. It compares the tape's derivatives with finite differences, in float64,
// for the whole function and for each node alone. See docs/checking.md.
#pragma once

#include <functional>

#include <tapegrad/core/parameter.hpp>

namespace tapegrad {

struct CheckOptions {
  int order = 3;             // checks derivatives of orders 1 to this
  std::uint64_t seed = 0;    // of the output weights and the directions
  std::size_t samples = 32;  // about how many parts of one input are tried, where it fails whole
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
    // Of its elements: those that agree at every order, and those that differences cannot judge
    // because no derivative exists or rounding hides it. Kinks are checked a small step aside.
    std::size_t elements = 0, checked = 0, kinks = 0, checked_beside = 0, lost_in_rounding = 0;
    bool has_gradient = false;  // if it is all zero, nothing was learnt of the rules
    bool has_one_shape = true;  // at all points

    bool is_tested() const { return has_gradient && checked + checked_beside > 0; }
  };
  // A wrong element of one input, at the lowest order that fails.
  struct Fault {
    std::size_t input, element;
    int order;
    double tape;
    std::optional<double> differences, hand{};  // `hand` is set if it is what disagrees
    bool beside_kink = false;
  };
  // The first node whose rule fails when it is checked alone, at the values that it had.
  struct Culprit {
    std::string op;
    Site site;
    Fault fault;  // `input` counts the op's own inputs; one past them is the incoming gradient
    // Or it gives other numbers when run another way, such as "in float32". Then `tape` is what it
    // gives, `differences` what it should, and order 0 is the value itself.
    std::string mode{};
  };

  std::vector<Input> inputs{};
  bool passed = true;
  int order = 0;  // the highest that was compared with differences; 0 if none was
  std::vector<Fault> faults{};
  std::optional<Culprit> culprit{};
  std::size_t held_constant = 0;    // calls of stop_gradient, which the differences obey too
  std::size_t points = 1;           // at which it was checked
  std::vector<Tensor> failed_at{};  // the inputs, if the checker drew them

  bool is_tested() const;  // in any input
  // Adds a check of the same function at another point, or becomes that check if it failed.
  void merge(const CheckReport& other);
};

// A table with a line for each input, then any faults and the node to blame.
std::string to_string(const CheckReport& report);
std::ostream& operator<<(std::ostream& out, const CheckReport& report);

namespace detail {

using VarsFunction = std::function<Var(const std::vector<Var>&)>;
CheckReport check_function(const VarsFunction& f, const std::vector<Tensor>& inputs,
                           const CheckOptions& options);

// The inputs. GCC would take {.order = 1} for a plain vector.
struct GivenInputs : std::vector<Tensor> {
  GivenInputs(std::initializer_list<Tensor> inputs) : vector(inputs) {}
  GivenInputs(const vector& inputs) : vector(inputs) {}
};
CheckReport check_drawn(const VarsFunction& f, std::size_t inputs, const CheckOptions& options);

// How many Vars f takes, up to eight; or 0 if it takes them in a vector.
template <class F, class... Vars>
constexpr std::size_t count_inputs() {
  if constexpr (std::is_invocable_v<F&, Var, Vars...>)
    return 1 + sizeof...(Vars);
  else if constexpr (sizeof...(Vars) < 7)
    return count_inputs<F, Var, Vars...>();
  else
    return 0;
}

template <class F>
VarsFunction on_vector(F& f, Site site) {
  return [&f, site](const std::vector<Var>& x) -> Var {
    if constexpr (constexpr std::size_t count = count_inputs<F>(); count == 0) {
      return f(x);
    } else {
      if (x.size() != count)
        fail_at(site, "check_gradients: the function takes {} inputs, not {}", count, x.size());
      // An op passed by name has no line but the check's.
      using Input = std::conditional_t<std::is_pointer_v<F>, Arg, Var>;
      return call_with_each<count>(std::ref(f),
                                   [&](std::size_t k) -> Input { return Arg(x[k], site); });
    }
  };
}

}  // namespace detail

// f is an op, or a function of one Var for each input or of a std::vector<Var>. Its result may have
// any shape.
template <class F>
CheckReport check_gradients(F f, const detail::GivenInputs& inputs,
                            const CheckOptions& options = {}, Site site = Site::current()) {
  return detail::check_function(detail::on_vector(f, site), inputs, options);
}

// The same on inputs of the checker's own, of many signs, scales and shapes.
template <class F>
CheckReport check_gradients(F f, const CheckOptions& options = {}, Site site = Site::current()) {
  static_assert(detail::count_inputs<F>() > 0, "check_gradients: give the inputs of this function");
  return detail::check_drawn(detail::on_vector(f, site), detail::count_inputs<F>(), options);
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
