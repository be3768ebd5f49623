// transformer [TEXT FILE] [STEPS]: learns to continue a text, a character at a time, and then
// writes.
#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;
using tg::f32, tg::Tensor, tg::Var;

constexpr std::size_t width = 64, context = 32, batch = 16;

struct Block : tg::Module {
  std::shared_ptr<Module> before = register_module("norm1", tg::LayerNorm(width, {f32})),
                          attend = register_module("attention",
                                                   tg::MultiheadAttention(width, 4, {true, f32})),
                          between = register_module("norm2", tg::LayerNorm(width, {f32})),
                          think = register_module(
                              "mlp", tg::Mlp({width, 4 * width, width}, tg::relu, {f32}));
  Var forward(tg::Arg x) const override {
    const Var h = x + (*attend)((*before)(x));
    return h + (*think)((*between)(h));
  }
};

struct Transformer : tg::Module {
  std::shared_ptr<Module> bytes = register_module("bytes", tg::Embedding(256, width, {f32})),
                          places = register_module("places", tg::Embedding(context, width, {f32})),
                          first = register_module("first", Block()),
                          second = register_module("second", Block()),
                          head = register_module("head", tg::Linear(width, 256, {f32}));
  Var forward(tg::Arg x) const override {
    return (*head)((*second)((*first)((*bytes)(x) + (*places)(tg::arange(context)))));
  }
};

int main(int argc, char** argv) try {
  const std::string text = tg::read_file(argc > 1 ? argv[1] : EXAMPLES_DIR "/transformer.cpp");
  const int steps = argc > 2 ? std::stoi(argv[2]) : argc > 1 ? 3000 : 150;
  if (text.size() <= context) tg::fail("the text needs more than {} characters", context);
  const auto byte = [](char c) { return static_cast<double>(static_cast<unsigned char>(c)); };

  const Transformer net;
  tg::Adam adam(net.parameters());
  auto learn = tg::compile([&](Var piece) {
    const Var loss = cross_entropy_with(net(slice(piece, 1, 0, -1)), slice(piece, 1, 1), -1);
    adam.minimize(loss);
    return loss;
  });
  tg::Random random(1);
  double loss = 0;
  for (int step = 1; step <= steps; ++step) {
    std::vector<double> pieces;
    while (pieces.size() < batch * (context + 1)) {
      for (const char c : text.substr(random.below(text.size() - context), context + 1))
        pieces.push_back(byte(c));
    }
    adam.lr = 5e-3 * (1.05 - 1.0 * step / steps);
    loss = learn(Tensor({batch, context + 1}, pieces, f32)).item();
    if (step % std::max(steps / 10, 1) == 0) fmt::print("step {:5}: loss {:.3f}\n", step, loss);
  }

  // The largest of the logits plus Gumbel noise is a draw from their softmax.
  const tg::Generator noise(2, f32);
  auto next = tg::compile(
      [&](Var x) { return argmax(net(x)[0][-1] / 0.7 - log(-log(noise.uniform({256})))); });
  std::string written = text.substr(0, context);
  while (written.size() < 400) {
    std::vector<double> latest(context);
    std::transform(written.end() - context, written.end(), latest.begin(), byte);
    written += static_cast<char>(
        static_cast<unsigned char>(next(Tensor({1, context}, latest, f32)).item()));
  }
  fmt::print("\n{}\n", written);
  return argc > 1 || loss < 2.5 ? 0 : 1;  // guessing gives 5.5
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
