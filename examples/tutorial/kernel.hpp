// One made-up wheat kernel and random weights for the 7-10-3 network, as plain numbers.
#pragma once

#include <tapegrad/core/tensor/random.hpp>

namespace tutorial {

using Numbers = std::vector<double>;

inline const Numbers x{0.4, 0.5, 0.6, 0.5, 0.5, 0.2, 0.3}, t{1, 0, 0};

// W1, b1, W2 and b2, uniform in [0, 1). A weight matrix is [inputs][outputs].
inline std::vector<Numbers> random_weights() {
  tapegrad::Random random(1);
  std::vector<Numbers> weights;
  for (const int size : {7 * 10, 10, 10 * 3, 3})
    weights.push_back(random.uniform({size}, 0, 1).to_vector());
  return weights;
}

}  // namespace tutorial
