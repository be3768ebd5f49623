// Forecasts a column of a table from its last 24 values.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

struct Forecaster : tg::Module {
  std::vector<std::shared_ptr<tg::Module>> layers;
  std::shared_ptr<tg::Module> head;

  explicit Forecaster(const tg::Design::Blueprint& plan) {
    const tg::Dtype dtype = plan.recipe.dtype;
    std::size_t width = plan.shape.cols();
    for (const std::size_t units : plan.recipe.hidden) {
      layers.push_back(register_module(fmt::format("gru{}", layers.size()),
                                       tg::Gru(width, units, {.dtype = dtype})));
      width = units;
    }
    head = register_module("head", tg::Linear(width, plan.outputs, {.dtype = dtype}));
  }
  tg::Var forward(tg::Arg x) const override {
    tg::Var h = x;  // [rows, window, columns]
    for (const auto& layer : layers) h = (*layer)(h);
    return (*head)(select(h, 1, -1).named("last"));
  }
};

const tg::RegisterModel model{{
    .summary = "Forecasts a column from a window of its past (needs --data)",
    .design = {.network = tg::build<Forecaster>, .replay_unchecked = true},
    .recipe = {.hidden = {32},
               .lr = 0.01,
               .lr_half = 10,
               .epochs = 30,
               .clip = 1,
               .patience = 8,
               .dtype = tg::f32},
    .columns = {.window = 24},
}};

}  // namespace
