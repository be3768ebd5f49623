// LeNet-5: two convolutions, each followed by pooling, and then fully connected layers.
#include <tapegrad/models/kit/fashion_mnist.hpp>
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

// [channels, height, width]. A flat row, as a table has it, is taken for a square.
tg::Shape picture(const tg::Design::Blueprint& plan) {
  const auto side = static_cast<std::size_t>(std::sqrt(plan.inputs));
  const tg::Shape given = plan.shape.rank() > 1 ? plan.shape : tg::Shape{side, side};
  if (given.size() != plan.inputs || std::min(given.aligned(2), given.cols()) < 12)
    tg::fail("lenet needs pictures of 12 by 12 or more, not rows of shape {}", plan.shape);
  return {given.aligned(1), given.aligned(2), given.cols()};
}

struct LeNet : tg::Module {
  tg::Shape shape;
  tg::Activation f;
  std::shared_ptr<tg::Module> first, second, head;

  explicit LeNet(const tg::Design::Blueprint& plan)
      : shape(picture(plan)), f(tg::activation_named(plan.recipe.activation)) {
    const tg::Dtype dtype = plan.recipe.dtype;
    first = register_module("conv1", tg::Conv2d(shape[0], 6, 5, {.padding = 2, .dtype = dtype}));
    second = register_module("conv2", tg::Conv2d(6, 16, 5, {.dtype = dtype}));
    std::vector<std::size_t> sizes = plan.sizes();
    sizes[0] = 16 * ((shape[1] / 2 - 4) / 2) * ((shape[2] / 2 - 4) / 2);
    head = register_module("head",
                           tg::Mlp(sizes, f, {.dtype = dtype, .dropout = plan.recipe.dropout}));
  }
  tg::Var forward(tg::Arg x) const override {
    const tg::Var image = reshape(x, {-1, shape[0], shape[1], shape[2]});
    const tg::Var a = f(max_pool2d((*first)(image), 2)).named("a");
    const tg::Var b = f(max_pool2d((*second)(a), 2)).named("b");
    return (*head)(reshape(b, {x.shape()[0], -1}));
  }
};

// Large pictures go in smaller batches, to spare memory.
void adapt(tg::Recipe& r, const tg::Dataset& data) {
  r.batch = std::clamp<std::size_t>((1 << 18) / data.schema.inputs(), 8, 64);
}

const tg::RegisterModel model{{
    .summary = "LeNet-5 on pictures: Fashion-MNIST, or your own",
    .design = {.network = tg::build<LeNet>, .replay_unchecked = true},
    .recipe = {.hidden = {120, 84},
               .lr = 0.004,
               .lr_half = 2,
               .batch = 64,
               .epochs = 7,
               .scaling = tg::Scaling::min_max,
               .dtype = tg::f32},
    .adapt = adapt,
    .data = {{.name = "fashion-mnist", .make = tg::fashion_mnist}},
}};

}  // namespace
