// Each step s minimises |r + J s|^2 + damping |D s|^2, where D holds the largest length that each
// column of J has had. The damping falls when a step gains what it promised and rises when it
// does not, by Nielsen's rule. J^T J is never formed, because that would lose half of the digits.
#include <algorithm>
#include <cmath>

#include <tapegrad/ops/derivatives.hpp>
#include <tapegrad/ops/reduce.hpp>
#include <tapegrad/ops/shape.hpp>
#include <tapegrad/optim/solvers/levenberg_marquardt.hpp>

namespace tapegrad {
namespace {

using detail::dot;
using detail::Vector;

// The triangle of a QR factorisation of [J r], which has the same least-squares solution.
struct Triangle {
  std::size_t n;  // unknowns
  std::vector<Vector> rows = std::vector(n + 1, Vector(n + 1));

  // Adds an equation, by Givens rotations.
  void add(std::span<double> row) {
    for (std::size_t i = 0; i <= n; ++i) {
      if (row[i] == 0) continue;
      const double radius = std::hypot(rows[i][i], row[i]), c = rows[i][i] / radius,
                   s = row[i] / radius;
      for (std::size_t j = i; j <= n; ++j) {
        const double upper = rows[i][j];
        rows[i][j] = c * upper + s * row[j];
        row[j] = c * row[j] - s * upper;
      }
    }
  }
  Vector column(std::size_t j) const {
    Vector result;
    for (const Vector& row : rows) result.push_back(row[j]);
    return result;
  }
  double length(std::size_t j) const { return std::sqrt(dot(column(j), column(j))); }
  // R^-1 b.
  Vector solve(Vector b) const {
    b.resize(n);
    for (std::size_t i = n; i-- > 0;) {
      for (std::size_t j = i + 1; j < n; ++j) b[i] -= rows[i][j] * b[j];
      b[i] /= rows[i][i];
    }
    return b;
  }
  // The largest |cosine| between r and a column of J; 0 at a minimum.
  double steepness() const {
    double largest = 0;
    for (std::size_t j = 0; j < n; ++j) {
      const double product = dot(column(j), column(n));
      if (product != 0) largest = std::max(largest, std::abs(product) / length(j) / length(n));
    }
    return largest;
  }
};

// The step, negated, and the decrease in the loss that it would give if r were linear.
std::pair<Vector, double> damped_step(Triangle triangle, const Vector& scales, double damping) {
  const std::size_t n = triangle.n;
  for (std::size_t j = 0; j < n; ++j) {
    Vector row(n + 1);
    row[j] = std::sqrt(damping) * (scales[j] > 0 ? scales[j] : 1);
    triangle.add(row);
  }
  const Vector projected = triangle.column(n), step = triangle.solve(projected);
  double promised = 0;
  for (std::size_t j = 0; j < n; ++j) {
    promised += std::pow(projected[j], 2) + damping * std::pow(scales[j] * step[j], 2);
  }
  return {step, promised};
}

// variance R^-1 R^-T, as a sum over the columns of R^-1.
Tensor covariance_of(const Triangle& triangle, std::size_t equations, double loss, double epsilon) {
  const std::size_t n = triangle.n;
  Vector covariance(n * n);
  for (std::size_t k = 0; k < n; ++k) {
    const bool is_independent = std::abs(triangle.rows[k][k]) > 100 * epsilon * triangle.length(k);
    if (equations <= n || !is_independent) return Tensor::full({n, n}, HUGE_VAL);
    Vector unit(n);
    unit[k] = std::sqrt(loss / static_cast<double>(equations - n));
    const Vector column = triangle.solve(unit);
    for (std::size_t i = 0; i < n * n; ++i) covariance[i] += column[i / n] * column[i % n];
  }
  return {{n, n}, covariance};
}

std::vector<Tensor> standard_errors(const std::vector<Parameter>& parameters,
                                    const detail::Unknowns& unknowns, const Tensor& covariance) {
  std::vector<Tensor> errors;
  std::size_t next = 0;
  for (const Parameter& parameter : parameters) {
    Vector values(parameter.shape().size());
    if (std::ranges::any_of(unknowns.parameters(),
                            [&](const Parameter& p) { return p.is(parameter); })) {
      for (double& value : values)
        value = std::sqrt(covariance[next++ * (covariance.shape()[0] + 1)]);
    }
    errors.emplace_back(parameter.shape(), values);
  }
  return errors;
}

}  // namespace

LeastSquaresResult levenberg_marquardt(const std::vector<Parameter>& parameters,
                                       const std::function<Var()>& residuals,
                                       const LevenbergMarquardtOptions& options) {
  const detail::Unknowns unknowns("levenberg_marquardt", parameters);
  detail::Replayed evaluate(unknowns, [&] { return std::vector{residuals()}; });
  detail::Replayed linearise(unknowns, [&] {
    // The gradient of v . r is J^T v, and the Jacobian of that with respect to v is J^T: one sweep
    // for each unknown, whatever the parameters' shapes.
    const Var r = reshape(residuals(), {-1}), v = Tensor::zeros(r.shape());
    std::vector<Var> parts = grad(sum(v * r), unknowns.parameters());
    for (Var& part : parts) part = jacobian(reshape(part, {-1}), v);
    parts.push_back(unsqueeze(r, 0));
    return std::vector{transpose(concat(parts))};
  });
  const std::size_t n = unknowns.get().size();
  LeastSquaresResult result;
  Triangle triangle{n};
  std::size_t equations = 0;
  Vector scales(n);
  double damping = 1e-3;

  // Raises the damping until a step lowers the loss, and takes that step.
  const auto descend = [&](const Vector& x) {
    for (double growth = 2; std::isfinite(damping); damping *= growth, growth *= 2) {
      auto [next, promised] = damped_step(triangle, scales, damping);
      std::ranges::transform(x, next, next.begin(), std::minus());
      if (next == x) break;
      const Vector r = evaluate.at(next);
      ++result.evaluations;
      const double gain = (result.loss - dot(r, r)) / promised;
      if (!(gain > 0)) continue;
      damping = std::max(damping * std::max(1.0 / 3, 1 - std::pow(2 * gain - 1, 3)), 1e-30);
      unknowns.set(next);
      result.loss = dot(r, r);
      return true;
    }
    return false;
  };

  bool go_on = true;
  const auto iterate = [&]() -> std::optional<Stop> {
    Vector system = linearise();
    ++result.evaluations;
    const bool is_finite = detail::all_finite(system);
    equations = system.size() / (n + 1);
    triangle = {n};
    Vector r(equations);
    for (std::size_t i = 0; i < equations; ++i) {
      r[i] = system[i * (n + 1) + n];
      triangle.add(std::span(system).subspan(i * (n + 1), n + 1));
    }
    result.loss = dot(r, r);
    if (!go_on) return Stop::callback;
    if (!is_finite || !std::isfinite(result.loss)) return Stop::not_finite;
    if (triangle.steepness() <= options.tolerance) return Stop::small_gradient;
    if (result.iterations == options.max_iterations) return Stop::max_iterations;

    const Vector x = unknowns.get();
    double noise = 0;  // how far r moves when x is rounded
    for (std::size_t j = 0; j < n; ++j) {
      scales[j] = std::max(scales[j], triangle.length(j));
      noise += unknowns.epsilon() * triangle.length(j) * std::abs(x[j]);
    }
    if (!descend(x)) {
      // A step promises steepness^2 |r|^2, and the loss is uncertain by about |r| noise.
      const double size = std::sqrt(result.loss);
      const bool is_close =
          std::pow(triangle.steepness(), 2) * size <= 1000 * (noise + unknowns.epsilon() * size);
      return is_close ? Stop::rounding : Stop::no_descent;
    }
    ++result.iterations;
    if (options.callback) {
      go_on = options.callback(result.iterations, result.loss);
      evaluate.record_again();
      linearise.record_again();
    }
    return {};
  };

  std::optional<Stop> stop;
  while (!stop) stop = iterate();
  result.stop = *stop;
  result.covariance = covariance_of(triangle, equations, result.loss, unknowns.epsilon());
  result.standard_errors = standard_errors(parameters, unknowns, result.covariance);
  return result;
}

}  // namespace tapegrad
