#include <cfenv>

#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"

using tg::Parameter;
using tg::Tensor;

namespace {

// As in fixtures/optim/generate.py.
std::unique_ptr<tg::Optimizer> optimizer_named(const std::string& name,
                                               const std::vector<Parameter>& p) {
  const auto sgd = [&](tg::SgdOptions options) { return std::make_unique<tg::Sgd>(p, options); };
  if (name == "sgd") return sgd({});
  if (name == "sgd_momentum") return sgd({.momentum = 0.9});
  if (name == "sgd_nesterov") return sgd({.momentum = 0.9, .nesterov = true});
  if (name == "sgd_decay") return sgd({.momentum = 0.5, .weight_decay = 0.1});
  if (name == "adam") return std::make_unique<tg::Adam>(p);
  if (name == "adamw") return std::make_unique<tg::AdamW>(p);
  if (name == "adam_decay") {
    return std::make_unique<tg::Adam>(
        p, tg::AdamOptions{.beta1 = 0.8, .beta2 = 0.9, .eps = 1e-3, .weight_decay = 0.1});
  }
  if (name == "rmsprop") return std::make_unique<tg::Rmsprop>(p);
  return std::make_unique<tg::Rmsprop>(
      p, tg::RmspropOptions{.alpha = 0.9, .eps = 1e-3, .weight_decay = 0.1});
}

// A step that runs eagerly or from a plan.
std::function<void()> runner(bool compiled, tg::Dtype dtype, const std::function<void()>& body) {
  if (compiled) return tg::compile(body, dtype);
  return [=] {
    const tg::Tape tape(dtype);
    body();
  };
}

}  // namespace

TEST_CASE("optimisers follow PyTorch's trajectories") {
  static const tg::StateDict given =
      tg::load_safetensors(TESTS_DIR "/fixtures/optim/trajectories.safetensors").tensors;
  const std::string name =
      GENERATE(as<std::string>{}, "sgd", "sgd_momentum", "sgd_nesterov", "sgd_decay", "adam",
               "adam_decay", "adamw", "rmsprop", "rmsprop_decay");
  const std::string variation =
      GENERATE(as<std::string>{}, "plain", "clip_norm", "clip_value", "frozen");
  const bool compiled = GENERATE(false, true);
  CAPTURE(name, variation, compiled);

  const Parameter w(given.at("w")), b(given.at("b"));
  const auto optimizer = optimizer_named(name, {w, b});
  if (variation == "clip_norm" || variation == "frozen") optimizer->clip_norm = 0.3;
  if (variation == "clip_value") optimizer->clip_value = 0.1;
  const auto step = runner(compiled, tg::f64, [&] {
    optimizer->minimize(mse(tanh(matmul(given.at("x"), w) + b), given.at("target")));
  });
  std::vector<double> path;
  for (int i = 0; i < 10; ++i) {
    optimizer->lr = i < 7 ? 0.05 : 0.02;
    b.freeze(variation == "frozen" && i % 5 < 3);
    step();
    for (const Parameter& p : {w, b})
      std::ranges::copy(p.value().to_vector(), std::back_inserter(path));
  }
  CHECK(distance(Tensor({10, 6}, path), given.at(name + "." + variation)) < 1e-12);
}

TEST_CASE("Adam takes its first two steps by the book, with a save and a load between or not") {
  const bool compiled = GENERATE(false, true), reload = GENERATE(false, true);
  const Parameter w(Tensor(1.0));
  tg::Adam first({w}, {.lr = 0.01}), fresh({w}, {.lr = 0.01});
  runner(compiled, tg::f64, [&] { first.minimize(2 * w); })();
  CHECK(std::abs(w.value().item() - 0.99000000005) < 1e-15);

  const Scratch folder;
  tg::TensorFile file;
  for (std::size_t i = 0; i < first.state().size(); ++i)
    file.tensors[std::to_string(i)] = first.state()[i].value();
  tg::save_safetensors(folder / "adam.safetensors", file);
  for (const auto& [index, value] : tg::load_safetensors(folder / "adam.safetensors").tensors) {
    fresh.state()[std::stoul(index)].set(value);
  }
  runner(compiled, tg::f64, [&] { (reload ? fresh : first).minimize(-w); })();
  CHECK(std::abs(w.value().item() - 0.98733662967024314) < 1e-15);
}

TEST_CASE("moments never become subnormal, and the floating-point mode is left alone") {
  const std::string name = GENERATE(as<std::string>{}, "adam", "rmsprop_decay", "sgd_momentum");
  const bool compiled = GENERATE(false, true);
  const std::size_t size = GENERATE(1, 37);
  const Parameter w(Tensor::zeros({size}, tg::f32));
  const auto optimizer = optimizer_named(name, {w});
  optimizer->lr = 0;
  double slope = 1;
  const auto step = runner(compiled, tg::f32, [&] { optimizer->minimize(sum(slope * w)); });
  std::size_t subnormal = 0;
  for (int i = 0; i < 1200; ++i, slope = 0) {
    step();
    for (const Parameter& state : optimizer->state()) {
      for (const double value : state.value().to_vector())
        subnormal += value != 0 && std::abs(value) < 0x1p-126;
    }
  }
  CHECK(subnormal == 0);
  CHECK(optimizer->state()[0].value() == Tensor::zeros({size}, tg::f32));

  const volatile float tiny = 0x1p-140F, half = tiny / 2;  // zero if subnormals were flushed
  CHECK(std::bit_cast<std::uint32_t>(float{half}) == 1 << 8);
  CHECK(std::fegetround() == FE_TONEAREST);
}

TEST_CASE("step counts and random streams advance past 2^24 in float32") {
  const bool compiled = GENERATE(false, true);
  const Parameter w(Tensor(0, tg::f32)), drawn(Tensor::zeros({4}, tg::f32));
  tg::Adam adam({w});
  const tg::Generator generator(1, tg::f32);
  // The low and high digits of both counts.
  const std::array<std::array<Parameter, 2>, 2> counts{
      {{adam.state()[2], adam.state()[3]}, {generator.state()[1], generator.state()[2]}}};
  const auto step = runner(compiled, tg::f32, [&] {
    adam.minimize(w);
    drawn.assign(generator.uniform({4}));
  });

  std::vector<Tensor> draws;
  const auto draw_anew = [&] {
    step();
    CHECK(std::ranges::count(draws, drawn.value()) == 0);
    draws.push_back(drawn.value());
  };
  for (int i = 0; i < 3; ++i) draw_anew();
  for (const auto& count : counts) count[0].set(Tensor(0x1p24 - 2));
  for (int i = 0; i < 5; ++i) draw_anew();
  for (const auto& [low, high] : counts)
    CHECK(high.value().item() * 0x1p24 + low.value().item() == 0x1p24 + 3);
  CHECK(w.value().item() < -0.007);
}

TEST_CASE("optimisers refuse settings that make no sense") {
  const Parameter w(Tensor(1.0), "w");
  CHECK_THAT(error_of([&] { tg::Sgd({w}, {.lr = -1}); }), Has("the rate is -1"));
  CHECK_THAT(error_of([&] { tg::Adam({w}, {.beta2 = 1}); }), Has("beta2 is 1"));
  CHECK_THAT(error_of([&] { tg::Rmsprop({w, w}); }), Has("'w' is listed twice"));
}
