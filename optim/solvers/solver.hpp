// What L-BFGS and Levenberg-Marquardt share. Both run to convergence in one call, on a function of
// parameters that gives the same value each time, and both work in float64.
#pragma once

#include <cmath>
#include <functional>

#include <tapegrad/core/plan/replay.hpp>

namespace tapegrad {

enum class Stop {
  small_gradient,  // within the tolerance
  rounding,        // what is left to gain is lost in rounding errors
  no_descent,      // the gradient promises a decrease, but no step finds one
  not_finite,      // the loss or its gradient is NaN or infinite at the current point
  plateau,         // an unknown has no effect here, so this need not be a minimum
  precision,       // a minimum was found, but is lost when it is stored in float32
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

inline double length(std::span<const double> x) { return std::sqrt(dot(x, x)); }
// x + scale * y.
Vector plus(Vector x, double scale, const Vector& y);

// The parameters that are not frozen, as one vector.
class Unknowns {
 public:
  Unknowns(const char* solver, const std::vector<Parameter>& parameters);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  Vector get() const;
  void set(const Vector& point) const;
  // The elements of the function's results, in order, with the point in place of the parameters.
  Vector evaluate(Replay& replay, const Vector& point,
                  FunctionRef<std::vector<Var>()> function) const;
  // The same for a point that is only being tried. A bad matrix there gives `count` NaNs.
  Vector try_point(Replay& replay, const Vector& point, FunctionRef<std::vector<Var>()> function,
                   std::size_t count) const;
  // Calls back with the point in the parameters, and takes over any change that is made to them.
  bool call_back(const SolverCallback& callback, const SolverResult& so_far, Vector& point) const;

  // The gradients of y, of which it notes those that do not exist.
  std::vector<Var> gradients(Var y) const;
  bool is_used(std::size_t element) const { return used_[element]; }
  // Completes a result whose point may have been rounded in being stored.
  void finish(SolverResult& result, double first_loss, const Vector& point,
              FunctionRef<double(const Vector&)> loss_at) const;

 private:
  std::vector<Tensor> tensors_of(const Vector& point) const;
  std::vector<Parameter> parameters_;
  mutable std::vector<bool> used_;
  mutable bool needs_values_ = false;  // the function branches or loops on them, so it runs eagerly
};

}  // namespace detail
}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Stop> : tapegrad::detail::TextFormatter<tapegrad::Stop> {};
