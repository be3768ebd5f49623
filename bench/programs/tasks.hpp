// Scalar programs, each a template on the number type with ordinary branches. Those from llsq to
// ba are tasks of GradBench, written from their formulas.
//
// A task has `inputs` and is called on that many numbers. One with `points` is a small function
// whose Jacobian is taken that many times.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tasks {

using std::exp, std::log, std::max, std::min, std::sqrt, std::tanh, std::sin, std::cos;

// Fixed numbers from -0.5 to 0.5, without a pattern.
inline double noise(std::size_t i) {
  return static_cast<double>((i + 1) * (i + 7) * 0x9e3779b97f4a7c15 >> 40) * 0x1p-24 - 0.5;
}

inline std::vector<std::vector<double>> starts_of(const auto& task) {
  std::vector starts(1, std::vector<double>(task.inputs));
  if constexpr (requires { task.points; }) starts.resize(task.points, starts[0]);
  for (std::size_t i = 0; std::vector<double>& start : starts) {
    for (double& x : start) x = noise(i++);
  }
  return starts;
}

template <class T>
T log_sum_exp(const std::vector<T>& x) {
  T largest = x[0], total = 0;
  for (const T& each : x) largest = max(largest, each);
  for (const T& each : x) total += exp(each - largest);
  return largest + log(total);
}

struct Rosenbrock {
  std::size_t inputs;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    T total = 0;
    for (std::size_t i = 0; i + 1 < x.size(); ++i) {
      const T valley = x[i + 1] - x[i] * x[i], offset = 1 - x[i];
      total += 100 * valley * valley + offset * offset;
    }
    return total;
  }
};

// Half the squared error of a polynomial against the sign function.
struct Llsq {
  std::size_t n, inputs = 128;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    T total = 0;
    for (std::size_t i = 0; i < n; ++i) {
      const double t = -1 + 2 * static_cast<double>(i) / static_cast<double>(n - 1);
      T residual = (t > 0) - (t < 0);
      double power = 1;
      for (const T& coefficient : x) {
        residual -= coefficient * power;
        power *= t;
      }
      total += residual * residual;
    }
    return total / 2;
  }
};

struct Lse {
  std::size_t inputs;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    return log_sum_exp(x);
  }
};

// A determinant by expansion in minors.
struct Det {
  std::size_t n, inputs = n * n;
  template <class T>
  T operator()(const std::vector<T>& x, std::size_t row = 0, unsigned used = 0) const {
    T total = 0;
    for (std::size_t column = 0, terms = 0; column < n; ++column) {
      if (used >> column & 1) continue;
      const T& element = x[row * n + column];
      if (row + 1 == n) return element;
      const T minor = (*this)(x, row + 1, used | 1U << column);
      if (terms++ % 2 == 0) {
        total += element * minor;
      } else {
        total -= element * minor;
      }
    }
    return total;
  }
};

// The log likelihood of a mixture of k Gaussians in d dimensions.
struct Gmm {
  std::size_t d, k, each = 1 + 2 * d + d * (d - 1) / 2, inputs = k * each;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    std::vector<T> diagonals(k * d), offsets(k), centred(d), terms(k);
    for (std::size_t c = 0; c < k; ++c) {
      offsets[c] = x[c * each];
      for (std::size_t i = 0; i < d; ++i) {
        offsets[c] += x[c * each + 1 + d + i];
        diagonals[c * d + i] = exp(x[c * each + 1 + d + i]);
      }
    }
    T total = 0;
    for (std::size_t point = 0; point < 1000; ++point) {
      for (std::size_t c = 0; c < k; ++c) {
        const T *mean = &x[c * each + 1], *lower = mean + 2 * d;
        T squares = 0;
        for (std::size_t i = 0; i < d; ++i) {
          centred[i] = noise(point * d + i) - mean[i];
          T row = diagonals[c * d + i] * centred[i];
          for (std::size_t j = 0; j < i; ++j) row += *lower++ * centred[j];
          squares += row * row;
        }
        terms[c] = offsets[c] - 0.5 * squares;
      }
      total += log_sum_exp(terms);
    }
    return total;
  }
};

// Layers of LSTM cells with elementwise weights predict the bits of the next character.
struct Lstm {
  static constexpr std::size_t bits = 7;
  std::size_t layers, length, inputs = (8 * layers + 3) * bits;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    const auto bit = [](std::size_t t, std::size_t i) { return noise(t * bits + i) > 0 ? 1. : 0.; };
    const auto logistic = [](const T& z) -> T { return 1 / (1 + exp(-z)); };
    std::vector<T> hidden(layers * bits, 0), cell(layers * bits, 0), signal(bits);
    const T* const ends = &x[8 * layers * bits];
    T total = 0;
    for (std::size_t t = 0; t + 1 < length; ++t) {
      for (std::size_t i = 0; i < bits; ++i) signal[i] = ends[i] * bit(t, i);
      for (std::size_t i = 0; i < layers * bits; ++i) {
        const T* const w = &x[8 * i];
        T& in = signal[i % bits];
        const T forget = logistic(T(in * w[0] + w[1])), take = logistic(T(hidden[i] * w[2] + w[3]));
        const T give = logistic(T(in * w[4] + w[5])), change = tanh(hidden[i] * w[6] + w[7]);
        cell[i] = cell[i] * forget + take * change;
        in = hidden[i] = give * tanh(cell[i]);
      }
      for (std::size_t i = 0; i < bits; ++i)
        signal[i] = signal[i] * ends[bits + i] + ends[2 * bits + i];
      const T normaliser = log_sum_exp(signal);
      for (std::size_t i = 0; i < bits; ++i) total -= bit(t + 1, i) * (signal[i] - normaliser);
    }
    return total / static_cast<double>(length * bits);
  }
};

// Bundle adjustment: where a camera sees a point, less where it was observed.
struct Ba {
  std::size_t points, inputs = 15;
  template <class T>
  std::array<T, 2> operator()(const std::vector<T>& x) const {
    const T *turn = &x[0], *centre = &x[3], *point = &x[11];
    const T p[] = {point[0] - centre[0], point[1] - centre[1], point[2] - centre[2] + 3};
    const T angle = sqrt(turn[0] * turn[0] + turn[1] * turn[1] + turn[2] * turn[2]);
    const T c = cos(angle), s = sin(angle);
    const T axis[] = {turn[0] / angle, turn[1] / angle, turn[2] / angle};
    const T along = (axis[0] * p[0] + axis[1] * p[1] + axis[2] * p[2]) * (1 - c);
    std::array<T, 3> seen;  // by Rodrigues' formula
    for (std::size_t i = 0; i < 3; ++i) {
      const std::size_t j = (i + 1) % 3, k = (i + 2) % 3;
      seen[i] = p[i] * c + (axis[j] * p[k] - axis[k] * p[j]) * s + axis[i] * along;
    }
    const T u = seen[0] / seen[2], v = seen[1] / seen[2], r2 = u * u + v * v;
    const T zoom = (1 + x[9] * r2 + x[10] * r2 * r2) * x[6];
    return {x[14] * (u * zoom + x[7] - 0.25), x[14] * (v * zoom + x[8] + 0.5)};
  }
};

// The energy of particles that attract each other from afar and repel each other close by.
struct LennardJones {
  std::size_t particles, inputs = 3 * particles;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    T total = 0;
    for (std::size_t i = 0; i < inputs; i += 3) {
      for (std::size_t j = 0; j < i; j += 3) {
        const T a = x[i] - x[j], b = x[i + 1] - x[j + 1], c = x[i + 2] - x[j + 2];
        const T close = 0.01 / (a * a + b * b + c * c + 0.01), sixth = close * close * close;
        total += 4 * (sixth * sixth - sixth);
      }
    }
    return total;
  }
};

// The price of an option on an average, by simulating paths with a volatility for each step.
struct Option {
  std::size_t paths, inputs = 50;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    T total = 0;
    for (std::size_t path = 0; path < paths; ++path) {
      T price = 1, sum = 0;
      for (std::size_t t = 0; t < inputs; ++t) {
        price *= exp(x[t] * (0.5 * noise(path * inputs + t) - 0.01 * x[t]));
        sum += price;
      }
      total += max(T(sum / static_cast<double>(inputs) - 1), T(0));
    }
    return total / static_cast<double>(paths);
  }
};

// The last two played no part in tuning.

// The log likelihood of a series under a Kalman filter with a level and a damped trend.
struct Kalman {
  std::size_t length, inputs = 4;
  template <class T>
  T operator()(const std::vector<T>& x) const {
    const T level_noise = exp(x[0]), trend_noise = exp(x[1]), error = exp(x[2]),
            damping = tanh(x[3]);
    T level = 0, trend = 0, p = 1, q = 0, r = 1, total = 0;  // the covariance is [p q; q r]
    for (std::size_t t = 0; t < length; ++t) {
      level += trend, trend *= damping;
      p += 2 * q + r + level_noise, q = damping * (q + r), r = damping * damping * r + trend_noise;
      const T surprise = noise(t) - level, spread = p + error;
      const T level_gain = p / spread, trend_gain = q / spread;
      level += level_gain * surprise, trend += trend_gain * surprise;
      r -= trend_gain * q, q -= level_gain * q, p -= level_gain * p;
      total -= 0.5 * (log(spread) + surprise * surprise / spread);
    }
    return total;
  }
};

// The energy left in a ring of cells after steps of Burgers' equation, with upwind fluxes.
struct Burgers {
  std::size_t steps, inputs = 300;
  template <class T>
  T operator()(std::vector<T> u) const {
    std::vector<T> flux(inputs);
    for (std::size_t step = 0; step < steps; ++step) {
      for (std::size_t i = 0; i < inputs; ++i) {
        const T right = max(u[i], T(0)), left = min(u[(i + 1) % inputs], T(0));
        flux[i] = 0.5 * (right * right + left * left);
      }
      for (std::size_t i = 0; i < inputs; ++i)
        u[i] -= 0.4 * (flux[i] - flux[(i + inputs - 1) % inputs]);
    }
    T total = 0;
    for (const T& each : u) total += each * each;
    return total;
  }
};

// Calls visit(name, task) for each task at each size.
void for_each(auto visit) {
  visit("rosenbrock_1000", Rosenbrock{1000});
  visit("llsq_128", Llsq{128});
  visit("llsq_16392", Llsq{16392});
  visit("lse_2500", Lse{2500});
  visit("lse_1280000", Lse{1'280'000});
  visit("det_5", Det{5});
  visit("det_9", Det{9});
  visit("gmm_2x5", Gmm{2, 5});
  visit("gmm_10x25", Gmm{10, 25});
  visit("lstm_2x1024", Lstm{2, 1024});
  visit("lstm_4x4096", Lstm{4, 4096});
  visit("ba_31843", Ba{31843});
  visit("lennard_jones_200", LennardJones{200});
  visit("option_2000", Option{2000});
  visit("kalman_10000", Kalman{10000});
  visit("burgers_200", Burgers{200});
}

}  // namespace tasks
