// A multilayer perceptron for any table.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

// Few rows need many passes and strong weight decay, and a validation split would cost them more
// than it tells. Many rows can feed a larger network.
void adapt(tg::Recipe& r, const tg::Dataset& data) {
  const auto rows = static_cast<double>(data.x.shape()[0]);
  r.lr_half = std::round(std::clamp(12'000 / rows, 8.0, 120.0));
  if (r.optimizer == "adamw") r.weight_decay = std::round(std::min(2e3, 2e6 / rows)) / 1e4;
  r.chooses_penalties = r.optimizer == "adamw" && r.lambda == 1;
  if (rows < 1000) {
    r.batch = 16;
    r.epochs = static_cast<std::size_t>(10 * r.lr_half / 3);
    r.patience = 0;
  } else if (rows >= 10'000) {
    r.hidden = {128, 128};
    r.batch = 128;
    r.lr = 0.003;
  }
}

const tg::RegisterModel model{{
    .summary = "Classification or regression on any table (needs --data)",
    .design = {.network = tg::mlp_network()},
    .recipe = {.hidden = {96}, .optimizer = "adamw", .lr = 0.01, .patience = 15, .dtype = tg::f32},
    .adapt = adapt,
}};

}  // namespace
