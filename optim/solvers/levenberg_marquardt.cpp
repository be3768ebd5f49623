// Each step s minimises |r + J s|^2 + damping |D s|^2, where D holds the lengths of J's columns,
// but falls by half a step at most. The damping falls when a step gains what it promised and rises
// when it does not, by Nielsen's rule. J^T J is never formed, because that would lose half of the
// digits. Steps follow the bend of r, and are refused where it is sharp: Transtrum and Sethna's
// geodesic acceleration, which gets along curved valleys and keeps unknowns off plateaus.
#include <algorithm>
#include <cmath>

#include <tapegrad/core/kernels/factorise.hpp>
#include <tapegrad/ops/derivatives.hpp>
#include <tapegrad/ops/reduce.hpp>
#include <tapegrad/ops/shape.hpp>
#include <tapegrad/optim/solvers/levenberg_marquardt.hpp>

namespace tapegrad {
namespace {

using detail::dot, detail::length, detail::plus, detail::Vector;

constexpr double epsilon = 0x1p-52;

// The triangle of a QR factorisation of [J r], which has the same least-squares solution.
struct Triangle {
  std::size_t n;  // unknowns
  Vector rows{};  // n + 1 of n + 1

  Vector column(std::size_t j) const {
    Vector result;
    for (std::size_t i = 0; i <= n; ++i) result.push_back(rows[i * (n + 1) + j]);
    return result;
  }
  double length(std::size_t j) const { return detail::length(column(j)); }
  // R^-1 b, or R^-T b.
  Vector solve(Vector b, bool transposed = false) const {
    b.resize(n);
    solve_in_triangle(rows, b, transposed);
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

struct DampedStep {
  Triangle triangle;
  Vector step;          // negated
  double promised = 0;  // the decrease in the loss, if r were linear

  DampedStep(Triangle undamped, const Vector& scales, double damping)
      : triangle(std::move(undamped)) {
    const std::size_t n = triangle.n;
    Vector both(n * (n + 1));
    for (std::size_t j = 0; j < n; ++j)
      both[j * (n + 2)] = std::sqrt(damping) * (scales[j] > 0 ? scales[j] : 1);
    // The heavier equations go first, or else they would drown the others in rounding errors.
    both.insert(damping > 1 ? both.end() : both.begin(), triangle.rows.begin(),
                triangle.rows.end());
    triangle.rows = triangle_of(both, n + 1);
    const Vector projected = triangle.column(n);
    step = triangle.solve(projected);
    for (std::size_t j = 0; j < n; ++j)
      promised += std::pow(projected[j], 2) + damping * std::pow(scales[j] * step[j], 2);
  }
};

// variance R^-1 R^-T, as a sum over the columns of R^-1.
Tensor covariance_of(const Triangle& triangle, std::size_t equations, double loss) {
  const std::size_t n = triangle.n;
  Vector covariance(n * n);
  for (std::size_t k = 0; k < n; ++k) {
    const bool is_independent =
        std::abs(triangle.rows[k * (n + 2)]) > 100 * epsilon * triangle.length(k);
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
  Replay of_residuals, of_system;
  LeastSquaresResult result;
  // The gradient of v . r is J^T v, and the Jacobian of that with respect to v is J^T: one sweep
  // for each unknown, whatever the parameters' shapes.
  const auto linearise = [&] {
    const Var r = flatten(residuals()), v = Tensor::zeros(r.shape());
    std::vector<Var> parts = unknowns.gradients(sum(v * r));
    for (Var& part : parts) part = detail::rows_of_jacobians(part, {v}, false)[0];
    parts.push_back(unsqueeze(r, 0));
    return std::vector{transpose(concat(parts))};
  };
  Vector x = unknowns.get(), scales(x.size()), system, r;  // the system is [J r], by rows
  const std::size_t n = x.size();
  const auto residuals_at = [&](const Vector& point) {
    ++result.evaluations;
    return unknowns.try_point(
        of_residuals, point, [&] { return std::vector{residuals()}; }, r.size());
  };
  const auto row_of = [&](std::size_t i) { return std::span(system).subspan(i * (n + 1), n); };
  const auto scaled_length = [&](Vector v) {
    for (std::size_t j = 0; j < n; ++j) v[j] *= scales[j];
    return length(v);
  };
  Triangle triangle{n};
  constexpr double least_damping = 1e-20;
  double damping = 1e-3, first_loss = NAN;

  // The step that makes up for the second derivative of r along a step, which a tenth of it shows.
  const auto correction = [&](const DampedStep& damped) {
    Vector pull(n);
    if (scaled_length(damped.step) < 1e-4 * scaled_length(x)) return pull;  // too short to bend
    const Vector near = residuals_at(plus(x, -0.1, damped.step));
    for (std::size_t i = 0; i < r.size(); ++i) {
      const double bend = 100 * (near[i] - r[i]) + 10 * dot(row_of(i), damped.step);
      for (std::size_t j = 0; j < n; ++j) pull[j] += bend * row_of(i)[j];
    }
    return damped.triangle.solve(damped.triangle.solve(pull, true));
  };

  // Raises the damping until a step lowers the loss, and takes that step.
  const auto descend = [&] {
    for (double growth = 2; std::isfinite(damping);
         damping *= growth, growth = std::min(2 * growth, 16.0)) {
      const DampedStep damped(triangle, scales, damping);
      if (plus(x, -1, damped.step) == x || damped.promised < epsilon * result.loss) break;
      const Vector bend = correction(damped), next = plus(plus(x, -1, damped.step), -1, bend);
      if (!(scaled_length(bend) <= 0.2 * scaled_length(damped.step))) continue;
      const Vector there = residuals_at(next);
      const double gain = (result.loss - dot(there, there)) / damped.promised;
      if (!(gain > 0)) continue;
      damping = std::max(damping * std::max(1.0 / 3, 1 - std::pow(2 * gain - 1, 3)), least_damping);
      unknowns.set(x = next);
      result.loss = dot(there, there);
      return true;
    }
    return false;
  };

  bool go_on = true;
  const auto iterate = [&]() -> std::optional<Stop> {
    system = unknowns.evaluate(of_system, x, linearise);
    ++result.evaluations;
    triangle.rows = triangle_of(system, n + 1);
    r.clear();
    for (std::size_t i = n; i < system.size(); i += n + 1) r.push_back(system[i]);
    result.loss = dot(r, r);
    if (std::isnan(first_loss)) first_loss = result.loss;
    if (!go_on) return Stop::callback;
    if (!detail::all_finite(system) || !std::isfinite(result.loss)) return Stop::not_finite;

    Vector lengths(n);
    // How far r moves when x, or a constant of about its own first size, is rounded.
    double noise = epsilon * std::min(std::sqrt(first_loss), 1.0);
    bool is_flat = false;
    for (std::size_t j = 0; j < n; ++j) {
      scales[j] = std::max(scales[j] / 2, lengths[j] = triangle.length(j));
      noise += epsilon * lengths[j] * std::abs(x[j]);
      is_flat = is_flat || (lengths[j] == 0 && unknowns.is_used(j));
    }
    // Columns that are nearly parallel can gain together what none can alone. The loss itself is
    // uncertain by about |r| noise.
    const double left = DampedStep(triangle, lengths, 1e-19).promised, size = length(r);
    const bool is_close =
        left <= std::max(1000 * size * (noise + epsilon * size), options.tolerance * result.loss);
    const auto settled = [&](Stop why) {
      return is_flat && size > 1000 * noise ? Stop::plateau : why;
    };
    if (is_close && triangle.steepness() <= options.tolerance) return settled(Stop::small_gradient);
    if (result.iterations == options.max_iterations) return Stop::max_iterations;
    if (!descend()) {
      if (is_close) return settled(Stop::rounding);
      damping = least_damping, scales = lengths;  // it may have been too high for any gain to show
      if (!descend()) return Stop::no_descent;
    }
    ++result.iterations;
    go_on = !options.callback || unknowns.call_back(options.callback, result, x);
    return {};
  };

  std::optional<Stop> stop;
  while (!stop) stop = iterate();
  result.stop = *stop;
  result.covariance = covariance_of(triangle, r.size(), result.loss);
  unknowns.finish(result, first_loss, x,
                  [&](const Vector& at) { return std::pow(length(residuals_at(at)), 2); });
  result.standard_errors = standard_errors(parameters, unknowns, result.covariance);
  return result;
}

}  // namespace tapegrad
