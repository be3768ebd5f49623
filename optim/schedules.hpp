#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

namespace tapegrad {

// The factor on the learning rate in an epoch, counted from 0.
using Schedule = std::function<double(double epoch)>;

inline Schedule step_decay(double every, double factor) {
  return [=](double epoch) { return std::pow(factor, std::floor(epoch / every)); };
}

inline Schedule exponential_decay(double factor) { return step_decay(1, factor); }

// Half the rate at epoch `half`, and a tenth at three times that. It needs no last epoch.
inline Schedule inverse_square_decay(double half) {
  return [=](double epoch) { return 1 / (1 + (epoch / half) * (epoch / half)); };
}

// Half a cosine, from 1 down to 0 after `epochs`.
inline Schedule cosine_decay(double epochs) {
  return [=](double epoch) {
    return (1 + std::cos(std::numbers::pi * std::min(epoch / epochs, 1.0))) / 2;
  };
}

// Rises in equal steps over the first epochs.
inline Schedule warm_up(double epochs, const Schedule& then = {}) {
  return
      [=](double epoch) { return std::min((epoch + 1) / epochs, 1.0) * (then ? then(epoch) : 1); };
}

}  // namespace tapegrad
