// One channel, one kernel:  y[i][j] = sum over a, b of k[a][b] x[i + a][j + b],  and
// L = 1/2 sum (y - t)^2. Each weight, and each pixel, collects from every place where it was used.
#pragma once

#include <vector>

namespace by_hand {

struct ConvolutionGradients {
  std::vector<double> kernel, image;
};

// The image is n by n, the kernel m by m, and the target n - m + 1 on each side.
inline ConvolutionGradients convolution(const std::vector<double>& x, std::size_t n,
                                        const std::vector<double>& k, std::size_t m,
                                        const std::vector<double>& t) {
  ConvolutionGradients d{std::vector<double>(k.size()), std::vector<double>(x.size())};
  for (std::size_t i = 0, side = n - m + 1; i < side; ++i) {
    for (std::size_t j = 0; j < side; ++j) {
      double delta = -t[i * side + j];
      for (std::size_t a = 0; a < m; ++a) {
        for (std::size_t b = 0; b < m; ++b) delta += k[a * m + b] * x[(i + a) * n + j + b];
      }
      for (std::size_t a = 0; a < m; ++a) {
        for (std::size_t b = 0; b < m; ++b) {
          d.kernel[a * m + b] += delta * x[(i + a) * n + j + b];
          d.image[(i + a) * n + j + b] += delta * k[a * m + b];
        }
      }
    }
  }
  return d;
}

}  // namespace by_hand
