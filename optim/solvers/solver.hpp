// What L-BFGS and Levenberg-Marquardt share. Both run to convergence in one call, on a function of
// parameters that gives the same value each time.
#pragma once

#include <functional>

#include <tapegrad/core/plan/replay.hpp>

namespace tapegrad {

enum class Stop {
  small_gradient,  // within the tolerance
  rounding,        // what is left to gain is lost in rounding errors
  no_descent,      // the gradient promises a decrease, but no step finds one
  not_finite,      // the loss or its gradient is NaN or infinite at the current point
  max_iterations,
  callback,
};
const char* to_string(Stop stop);

struct SolverResult {
  Stop stop = Stop::max_iterations;
  double loss = 0;
  std::size_t iterations = 0, evaluations = 0;

  bool converged() const { return stop == Stop::small_gradient || stop == Stop::rounding; }
};

// Called after each iteration, with the new point in the parameters; false stops the solver. It
// may change the parameters or what the function captures, so the function is evaluated again.
using SolverCallback = std::function<bool(std::size_t iteration, double loss)>;

namespace detail {

using Vector = std::vector<double>;
double dot(std::span<const double> a, std::span<const double> b);
bool all_finite(std::span<const double> values);

// The parameters that are not frozen, as one vector.
class Unknowns {
 public:
  Unknowns(const char* solver, const std::vector<Parameter>& parameters);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  Dtype dtype() const { return dtype_; }
  double epsilon() const { return dtype_ == f32 ? 0x1p-23 : 0x1p-52; }
  Vector get() const;
  void set(const Vector& point) const;

 private:
  std::vector<Parameter> parameters_;
  Dtype dtype_ = f32;
};

// A function of the unknowns that is recorded once and then replayed.
class Replayed {
 public:
  using Function = std::function<std::vector<Var>()>;
  Replayed(const Unknowns& unknowns, Function function)
      : unknowns_(unknowns), function_(std::move(function)) {}

  // The elements of all results, in order, at the parameters' values.
  Vector operator()();
  // The same at another point. The parameters are put back, even if the function throws.
  Vector at(const Vector& point);
  void record_again() { recorded_ = false; }

 private:
  const Unknowns& unknowns_;
  Function function_;
  PlanCache plans_;
  bool recorded_ = false;
};

}  // namespace detail
}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Stop> : tapegrad::detail::TextFormatter<tapegrad::Stop> {};
