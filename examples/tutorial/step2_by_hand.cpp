// Trains the seeds network with gradients derived by hand. No tape is involved.
#include <algorithm>

#include <tapegrad/core/files/data_dir.hpp>
#include <tapegrad/models/by_hand/seeds.hpp>
#include <tapegrad/models/kit/scaler.hpp>
#include <tapegrad/models/kit/tables/dataset.hpp>
#include <tapegrad/optim/examples.hpp>

#include "kernel.hpp"

namespace tg = tapegrad;
using tutorial::Numbers;

int main() {
  const auto path = tg::data_dir() / "seeds_dataset.txt";
  if (!std::filesystem::exists(path)) {
    fmt::print(stderr, "SKIPPED: step2_by_hand (needs {})\n", path.string());
    return 77;
  }
  const tg::Dataset data = tg::read_dataset(path);
  const tg::Tensor inputs = tg::Scaler::fit(data.x, tg::Scaling::min_max).apply(data.x, tg::f64);
  std::vector<Numbers> weights = tutorial::random_weights();
  tg::Rows order = tg::all_rows(data.y.size());
  tg::Random random(1);

  int right = 0;
  for (int epoch = 1; epoch <= 500; ++epoch) {
    random.shuffle(order);
    right = 0;
    for (const std::uint32_t row : order) {
      const Numbers x = inputs.take({&row, 1}).to_vector();
      const auto variety = static_cast<std::ptrdiff_t>(data.y[row]);
      Numbers t(3);
      t[variety] = 1;

      const std::vector<Numbers> gradients = by_hand::seeds(weights, x, t);
      for (std::size_t p = 0; p < weights.size(); ++p) {
        for (std::size_t i = 0; i < weights[p].size(); ++i)
          weights[p][i] -= 0.005 * gradients[p][i];
      }

      Numbers y = gradients[3];  // dL/db2 is y - t
      y[variety] += 1;
      right += std::ranges::max_element(y) - y.begin() == variety;
    }
    if (epoch == 1 || epoch == 10 || epoch == 500)
      fmt::print("epoch {:3}: {} of {} training rows right\n", epoch, right, order.size());
  }
  return right > 190 ? 0 : 1;
}
