// Made-up wheat kernels, for when the real table is absent: 70 of each variety, drawn from a normal
// distribution with that variety's mean and covariance in the UCI seeds data (doi:10.24432/C5H30K).
#pragma once

#include <tapegrad/tapegrad.hpp>

inline tapegrad::Dataset generated_seeds() {
  struct Variety {
    std::array<double, 7> mean;
    std::array<double, 28> factor;  // the covariance's Cholesky factor, row by row
  };
  const Variety varieties[] = {
      {{14.33, 14.29, 0.8801, 5.508, 3.245, 2.667, 5.087},
       {1.22, 0.563,  0.124,   0.00601, -0.0148, 0.0026,  0.193,   0.114, -0.00922, 0.0566,
        0.16, -0.063, 0.00929, -0.0177, 0.0403,  -0.0593, -0.0253, 0.263, 0.12,     0.0497,
        1.13, 0.19,   0.11,    -0.0301, 0.0597,  -0.03,   0.0114,  0.126}},
      {{18.33, 16.14, 0.8835, 6.148, 3.677, 3.645, 6.021},
       {1.44,  0.602,   0.135,   0.00423, -0.0148, 0.00183, 0.222,    0.123,  -0.0121, 0.0871,
        0.163, -0.0775, 0.00741, -0.0123, 0.039,   -0.0467, 0.035,    -0.297, -0.163,  0.344,
        1.08,  0.185,   0.118,   -0.0119, 0.0941,  -0.0238, 1.48e-05, 0.0832}},
      {{11.87, 13.25, 0.8494, 5.23, 2.854, 4.788, 5.116},
       {0.723, 0.309,   0.143,    0.0119,   -0.0182, 0.0011,   0.0713, 0.107,  -0.0156, 0.0481,
        0.127, -0.0691, -0.00659, -0.00294, 0.0265,  0.0529,   0.0673, -0.436, 0.128,   0.379,
        1.2,   0.0419,  0.12,     -0.0123,  0.0529,  -0.00743, 0.0031, 0.0843}}};

  tapegrad::Random random(1);
  std::vector<double> x, y;
  for (std::size_t row = 0; row < 210; ++row) {
    const std::size_t label = row / 70;
    const tapegrad::Tensor noise = random.normal({7});
    const double* factor = varieties[label].factor.data();
    for (std::size_t i = 0; i < 7; ++i) {
      x.push_back(varieties[label].mean[i]);
      for (std::size_t j = 0; j <= i; ++j) x.back() += *factor++ * noise[j];
    }
    y.push_back(static_cast<double>(label + 1));
  }
  return tapegrad::make_dataset({{210, 7}, x}, {{210}, y}, tapegrad::Task::classify);
}
