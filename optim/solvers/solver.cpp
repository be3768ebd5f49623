#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include <tapegrad/core/sweep.hpp>
#include <tapegrad/optim/solvers/solver.hpp>

namespace tapegrad {

const char* to_string(Stop stop) {
  switch (stop) {
    case Stop::small_gradient:
      return "the gradient is within the tolerance";
    case Stop::rounding:
      return "any further gain is lost in rounding errors";
    case Stop::no_descent:
      return "no step lowers the loss; look for a kink, a NaN, noise or a wrong derivative";
    case Stop::not_finite:
      return "the loss or its gradient is not finite; start from another point";
    case Stop::plateau:
      return "an unknown has no effect at this point; start from another";
    case Stop::precision:
      return "float32 cannot hold the minimum; use float64 parameters, or centre the data";
    case Stop::max_iterations:
      return "the iteration limit was reached";
    case Stop::callback:
      break;
  }
  return "the callback asked to stop";
}

namespace detail {
namespace {

void append(Vector& values, const Tensor& tensor) {
  with_type(tensor.dtype(), [&]<class T>(T) {
    values.insert(values.end(), tensor.values<T>().begin(), tensor.values<T>().end());
  });
}

}  // namespace

double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

Vector plus(Vector x, double scale, const Vector& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += scale * y[i];
  return x;
}

Unknowns::Unknowns(const char* solver, const std::vector<Parameter>& parameters) {
  if (is_compiling())
    fail("{}: a solver needs values, so it cannot run inside a compiled function; call it outside",
         solver);
  std::unordered_set<const void*> seen;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_frozen()) continue;
    if (!seen.insert(parameter.id()).second) {
      fail("{}: parameter '{}' is listed twice", solver, parameter.name());
    }
    parameters_.push_back(parameter);
  }
  if (get().empty())
    fail("{}: there is nothing to solve for; give a parameter that is not frozen", solver);
}

Vector Unknowns::get() const {
  Vector point;
  for (const Parameter& parameter : parameters_) append(point, parameter.value());
  return point;
}

std::vector<Tensor> Unknowns::tensors_of(const Vector& point) const {
  std::vector<Tensor> tensors;
  const double* next = point.data();
  for (const Parameter& parameter : parameters_) {
    const double* first = std::exchange(next, next + parameter.shape().size());
    tensors.emplace_back(parameter.shape(), Vector(first, next));
  }
  return tensors;
}

void Unknowns::set(const Vector& point) const {
  for (std::size_t i = 0; const Tensor& tensor : tensors_of(point)) parameters_[i++].set(tensor);
}

Vector Unknowns::evaluate(Replay& replay, const Vector& point,
                          FunctionRef<std::vector<Var>()> function) const {
  const Undo undo;
  set(point);  // for a function that asks for a value()
  const std::vector<Tensor> tensors = tensors_of(point);
  std::vector<Argument> arguments(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) arguments[i] = {&tensors[i]};
  const auto body = [&](std::span<const Var> in, std::vector<Var>& out) {
    for (std::size_t i = 0; i < in.size(); ++i) parameters_[i].stand_in(in[i]);
    out = function();
  };
  try {
    if (!needs_values_) replay.run(f64, arguments, body);
  } catch (const NeedsValue&) {
    needs_values_ = true;
  }
  if (needs_values_) replay.run_eagerly(f64, arguments, body);
  Vector values;
  for (std::size_t i = 0; i < replay.result_count(); ++i) append(values, replay.result(i));
  return values;
}

Vector Unknowns::try_point(Replay& replay, const Vector& point,
                           FunctionRef<std::vector<Var>()> function, std::size_t count) const {
  try {
    return evaluate(replay, point, function);
  } catch (const BadMatrix&) {
    return Vector(count, NAN);
  }
}

std::vector<Var> Unknowns::gradients(Var y) const {
  const std::vector<Var> all = grad(y, parameters_);
  used_.clear();
  for (const Var each : all) used_.resize(used_.size() + each.size(), !is_unconnected(each));
  return all;
}

void Unknowns::finish(SolverResult& result, double first_loss, const Vector& point,
                      FunctionRef<double(const Vector&)> loss_at) const {
  if (get() == point) return;
  const double exact = std::exchange(result.loss, loss_at(get()));
  const double allowed =
      1e-3 * std::abs(exact) + std::min(1e-6 * std::abs(first_loss - exact), 1.0) + 1e-10;
  if (result.converged() && !(result.loss <= exact + allowed)) result.stop = Stop::precision;
}

bool Unknowns::call_back(const SolverCallback& callback, const SolverResult& so_far,
                         Vector& point) const {
  const Vector before = get();
  const bool go_on = callback(so_far.iterations, so_far.loss);
  if (get() != before) point = get();
  return go_on;
}

}  // namespace detail
}  // namespace tapegrad
