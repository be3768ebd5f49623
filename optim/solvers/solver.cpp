#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include <tapegrad/core/recording/observer.hpp>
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

Unknowns::Unknowns(const char* solver, const std::vector<Parameter>& parameters) {
  std::unordered_set<const void*> seen;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_frozen()) continue;
    if (!seen.insert(parameter.id()).second) {
      fail("{}: parameter '{}' is listed twice", solver, parameter.name());
    }
    parameters_.push_back(parameter);
    if (parameter.dtype() == f64) dtype_ = f64;
  }
  if (get().empty())
    fail("{}: there is nothing to solve for; give a parameter that is not frozen", solver);
}

Vector Unknowns::get() const {
  Vector point;
  for (const Parameter& parameter : parameters_) append(point, parameter.value());
  return point;
}

void Unknowns::set(const Vector& point) const {
  const double* next = point.data();
  for (const Parameter& parameter : parameters_) {
    const double* first = std::exchange(next, next + parameter.shape().size());
    parameter.set(Tensor(parameter.shape(), Vector(first, next)));
  }
}

Vector Replayed::operator()() {
  const auto body = [&](std::span<const Var>, std::vector<Var>& results) { results = function_(); };
  Vector values;
  if (Observer::any_needs_values()) {
    for (const Tensor& result : PlanCache::run_eagerly(unknowns_.dtype(), {}, body))
      append(values, result);
    return values;
  }
  Plan& plan = recorded_ ? *plans_.latest({}) : plans_.record_for_loop(unknowns_.dtype(), {}, body);
  recorded_ = true;
  plan.run();
  for (std::size_t i = 0; i < plan.result_count(); ++i) append(values, plan.result(i));
  return values;
}

Vector Replayed::at(const Vector& point) {
  const struct Restore {
    const Unknowns& unknowns;
    Vector before = unknowns.get();
    ~Restore() { unknowns.set(before); }
  } restore{unknowns_};
  unknowns_.set(point);
  return (*this)();
}

}  // namespace detail
}  // namespace tapegrad
