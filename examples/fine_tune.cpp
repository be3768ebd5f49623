// Fine-tunes a network from PyTorch, with its first layer frozen:
//
//   fine_tune [WEIGHTS.safetensors [FOLDER]]
//
// WEIGHTS is the state dict of Sequential(Linear(4, 8), Tanh(), Linear(8, 5), Tanh(), Linear(5,
// 3)). FOLDER gets the new state dict, and the outputs and gradients that PyTorch should find with
// it.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::Var;

int main(int argc, char** argv) try {
  const std::filesystem::path weights = argc > 1 ? argv[1] : DEFAULT_WEIGHTS;
  const tg::StateDict pretrained = tg::load_safetensors(weights).tensors;
  const tg::Dtype dtype = pretrained.empty() ? tg::f32 : pretrained.begin()->second.dtype();

  const tg::Mlp net({4, 8, 5, 3}, tg::tanh, {.dtype = dtype});
  net.load_state_dict(pretrained);
  net.layer(0).freeze();

  // The new task is to imitate another network.
  const tg::Tensor inputs = tg::Random(1).normal({64, 4}, dtype);
  const tg::Tensor targets = tg::Mlp({4, 3}, tg::tanh).predict(inputs);
  tg::Adam adam(net.parameters(), {.lr = 0.02});
  auto step = tg::compile([&](Var x, Var target) {
    const Var loss = mse(net(x), target);
    adam.minimize(loss);
    return loss;
  });
  const double before = step(inputs, targets).item();
  double after = before;
  for (int i = 0; i < 300; ++i) after = step(inputs, targets).item();
  fmt::print("The loss fell from {:.4f} to {:.4f}\n", before, after);

  if (argc > 2) {
    const std::filesystem::path folder = argv[2];
    tg::save_safetensors(folder / "tuned.safetensors", {net.state_dict(), {{"format", "pt"}}});

    tg::StateDict probe{{"inputs", inputs}, {"outputs", net.predict(inputs)}};
    const tg::Tape tape(dtype);
    const Var loss = mean(square(net(inputs)));
    for (std::size_t i = 0; i < net.depth(); ++i) {
      probe[fmt::format("{}.weight", 2 * i)] = transpose(grad(loss, net.layer(i).weight())).value();
      probe[fmt::format("{}.bias", 2 * i)] = grad(loss, net.layer(i).bias()).value();
    }
    tg::save_safetensors(folder / "probe.safetensors", {probe, {}});
  }
  const bool stayed_frozen = net.state_dict().at("0.weight") == pretrained.at("0.weight");
  return stayed_frozen && after < before / 10 ? 0 : 1;
} catch (const tg::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
