#include <thread>

#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"

using tg::StateDict;
using tg::Tensor;
using tg::Var;

namespace {

StateDict from_pytorch(const std::string& name) {
  return tg::load_safetensors(TESTS_DIR "/fixtures/pytorch/" + name + ".safetensors").tensors;
}

Tensor eagerly(const tg::Module& module, const Tensor& x) {
  const tg::Tape tape(x.dtype());
  return module(x).value();
}

}  // namespace

TEST_CASE("a network from PyTorch gives its outputs and gradients, and fine-tunes as it does") {
  const std::string stored =
      GENERATE(as<std::string>{}, "float16", "bfloat16", "float32", "float64");
  const tg::Dtype dtype = stored == "float64" ? tg::f64 : tg::f32;
  const StateDict expected = from_pytorch("expected");
  const auto check = [&](const Tensor& value, const std::string& name) {
    CAPTURE(stored, name);
    CHECK(distance(value, expected.at(stored + "." + name)) < (dtype == tg::f64 ? 1e-12 : 1e-4));
  };
  const Tensor& inputs = expected.at(stored + ".inputs");
  const tg::Mlp net({4, 8, 5, 3}, tg::tanh, {.dtype = dtype});
  net.load_state_dict(from_pytorch(stored));
  check(net.predict(inputs), "outputs");
  for (std::size_t i = 0; i < net.depth(); ++i) {
    const tg::Tape tape(dtype);
    const Var loss = mean(square(net(inputs)));
    check(grad(loss, net.layer(i).weight()).value().transpose(), fmt::format("{}.weight", 2 * i));
    check(grad(loss, net.layer(i).bias()).value(), fmt::format("{}.bias", 2 * i));
  }

  net.layer(0).freeze();
  tg::Sgd sgd(net.parameters(), {.lr = 0.1, .momentum = 0.9});
  auto step = tg::compile([&](Var x) { sgd.minimize(mean(square(net(x)))); });
  for (int i = 0; i < 5; ++i) step(inputs);
  const Scratch folder;
  tg::save_safetensors(folder / "tuned.safetensors", {net.state_dict(), {}});
  const StateDict saved = tg::load_safetensors(folder / "tuned.safetensors").tensors;
  CHECK(saved.size() == 6);
  for (const auto& [name, value] : saved) check(value, "tuned." + name);
}

TEST_CASE("a state dict that does not fit lists every fault, and changes nothing") {
  StateDict tensors = from_pytorch("float32");
  tensors.erase("2.bias");
  tensors["6.weight"] = Tensor::zeros({2, 3});
  tensors["4.weight"] = tensors["4.weight"].transpose();
  const tg::Mlp net({4, 8, 5, 3}, tg::tanh);
  const StateDict before = net.state_dict();
  CHECK_THAT(error_of([&] { net.load_state_dict(tensors); }),
             Has("missing: 2.bias [5]") && Has("extra: 6.weight [2, 3]") &&
                 Has("misshapen: 4.weight is [5, 3], not [3, 5]"));
  CHECK(net.state_dict() == before);
}

TEST_CASE("Linear is x W + b over any leading axes") {
  const tg::Linear layer(3, 2), plain(3, 2, {.bias = false});
  const Tensor weight({2, 3}, {1, 2, 3, 4, 5, 6});
  layer.load_state_dict({{"weight", weight}, {"bias", Tensor({2}, {10, 20})}});
  plain.load_state_dict({{"weight", weight}});
  const Tensor x({2, 1, 3}, {1, 0, -1, 0, 1, 0});
  CHECK(layer.predict(x) == Tensor({2, 1, 2}, {8, 18, 12, 25}));
  CHECK(plain.predict(Tensor({3}, {1, 1, 1})) == Tensor({2}, {6, 15}));
  CHECK(layer.predict(Tensor::zeros({0, 3})).shape() == tg::Shape{0, 2});
  CHECK_THAT(error_of([&] { plain.bias(); }), Has("no bias"));
  CHECK_THAT(error_of([&] { layer.predict(Tensor::zeros({5, 4})); }), Has("[5, 4] and [3, 2]"));
}

TEST_CASE("initial weights follow the seed, within 1 / sqrt(inputs)") {
  const auto drawn = [](std::uint64_t seed) {
    return tg::Mlp({25, 25, 25}, tg::relu, {.seed = seed}).state_dict();
  };
  const StateDict weights = drawn(1);
  CHECK(weights == drawn(1));
  CHECK(weights != drawn(2));
  CHECK(weights.at("0.weight") != weights.at("2.weight"));
  const auto [low, high] = std::ranges::minmax(weights.at("0.weight").values<double>());
  CHECK(low == Approx(-0.195).margin(0.005));
  CHECK(high == Approx(0.195).margin(0.005));
  CHECK_THAT(error_of([] { tg::Mlp({3, 0, 1}, tg::relu); }), Has("each 1 or more"));
  CHECK_THAT(error_of([] { tg::Mlp({3, 1}, tg::relu).layer(1); }), Has("no layer 1"));
}

TEST_CASE("Dropout zeroes a share p, scales the rest, and uses the same mask backwards") {
  const tg::Dropout dropout(0.2);
  auto f = tg::compile([&](Var x) {
    const Var y = dropout(x);
    return std::pair{y, grad(sum(y), x)};
  });
  const Tensor ones = Tensor::ones({100, 100});
  const auto [y, slopes] = f(ones);
  const auto zeros = std::ranges::count(y.values<double>(), 0.0);
  CHECK(std::abs(zeros - 2000) < 160);  // 4 standard deviations
  CHECK(std::ranges::count(y.values<double>(), 1.25) == 10'000 - zeros);
  CHECK(slopes == y);
  CHECK(f(ones)[0] != y);
}

TEST_CASE("dropout acts in training mode only, and its stream can be saved") {
  tg::Mlp net({3, 50, 2}, tg::tanh, {.seed = 0, .dropout = 0.5});
  const Tensor x = tg::Random(1).normal({4, 3}),
               clean = tg::Mlp({3, 50, 2}, tg::tanh, {.seed = 0}).predict(x);
  constexpr auto everything = tg::Module::Saved::everything;
  const StateDict saved = net.state_dict(everything);
  const Tensor noisy = eagerly(net, x);
  CHECK(distance(noisy, clean) > 0.01);
  CHECK(eagerly(net, x) != noisy);

  net.load_state_dict(saved, everything);
  CHECK(net.predict(x) == clean);
  net.eval();
  CHECK(distance(eagerly(net, x), clean) < 1e-14);
  net.train();
  CHECK(eagerly(net, x) == noisy);
}

TEST_CASE("predict follows the weights and the batch, on many threads at once") {
  const tg::Mlp net({3, 20, 2}, tg::softplus);
  std::vector<Tensor> batches, results(4);
  for (const std::size_t rows : {1, 7, 33, 500})
    batches.push_back(tg::Random(rows).normal({rows, 3}));
  const Tensor before = net.predict(batches[0]);
  net.layer(1).bias().set(Tensor({2}, {5, -5}));

  std::vector<std::thread> threads(results.size());
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([&, i] {
      for (std::size_t call = 1; call <= 20; ++call)
        results[i] = net.predict(batches[(i + call) % 4]);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(results[0] != before);
  for (std::size_t i = 0; i < results.size(); ++i)
    CHECK(distance(results[i], eagerly(net, batches[i])) < 1e-14);
}
