// The layers of tests/fixtures/layers/generate.py, with PyTorch's figures for each.
#pragma once

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

struct LayerCase {
  std::string name;
  std::shared_ptr<Module> layer;
  StateDict expected{};

  // The tensors under a prefix.
  StateDict group(const std::string& prefix) const {
    StateDict found;
    for (const auto& [key, tensor] : expected) {
      if (key.starts_with(prefix)) found[key.substr(prefix.size())] = tensor;
    }
    return found;
  }
};

inline std::vector<LayerCase> layer_cases() {
  struct Plain : Module {
    Var (*f)(Var);
    Var forward(Arg x) const override { return f(x); }
  };
  const auto plain = [](Var (*f)(Var)) {
    const auto layer = std::make_shared<Plain>();
    layer->f = f;
    return layer;
  };
  const auto held = []<class M>(M layer) { return std::make_shared<M>(layer); };
  std::vector<LayerCase> cases{
      {"conv2d", held(Conv2d(2, 3, 3, {.stride = 2, .padding = 1}))},
      {"wide_conv2d", held(Conv2d(1, 2, 2))},
      {"conv1d", held(Conv1d(2, 3, 4, {.padding = 2}))},
      {"max_pool2d", plain([](Var x) { return max_pool2d(x, 2); })},
      {"overlapping_pool", plain([](Var x) { return max_pool2d(x - 5, 3, 2, 1); })},
      {"avg_pool2d", plain([](Var x) { return avg_pool2d(x, 3, 2, 1); })},
      {"max_pool1d", plain([](Var x) { return max_pool1d(x, 3); })},
      {"avg_pool1d", plain([](Var x) { return avg_pool1d(x, 2, 1); })},
      {"pad", plain([](Var x) { return pad(x, {1, 2, 0, 3}, 0.5); })},
      {"batch_norm", held(BatchNorm(3))},
      {"flat_batch_norm", held(BatchNorm(3))},
      {"layer_norm", held(LayerNorm(5))},
      {"embedding", held(Embedding(4, 3))},
      {"rnn", held(Rnn(3, 4))},
      {"gru", held(Gru(3, 4))},
      {"lstm", held(Lstm(3, 4))},
      {"attention", plain([](Var x) { return attention(x, sin(x), cos(x)); })},
      {"multihead", held(MultiheadAttention(6, 2, {.causal = true}))}};
  const LayerCase all{"", nullptr,
                      load_safetensors(TESTS_DIR "/fixtures/layers/torch.safetensors").tensors};
  for (LayerCase& each : cases) each.expected = all.group(each.name + "/");
  return cases;
}

}  // namespace tapegrad::testing
