// Trains the fashion workload on the real images, from Debian's dataset-fashion-mnist.
// Data: Xiao, Rasul and Vollgraf (2017), Zalando Research, MIT licence.
#include <benchmark/benchmark.h>
#include <zlib.h>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

namespace {

const std::filesystem::path folder = "/usr/share/datasets/fashion-mnist";

// An IDX file is a header, then one byte for each number.
tg::Tensor read_idx(const std::string& name, const tg::Shape& shape, long header, float scale) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen((folder / name).c_str(), "rb"),
                                                        gzclose);
  std::vector<unsigned char> bytes(shape.size());
  if (!file || gzseek(file.get(), header, SEEK_SET) != header ||
      gzfread(bytes.data(), bytes.size(), 1, file.get()) != 1) {
    tg::fail("cannot read {}", (folder / name).string());
  }
  tg::Tensor tensor = tg::Tensor::empty(shape, tg::f32);
  std::ranges::transform(bytes, tensor.mutable_values<float>().begin(),
                         [&](float x) { return x * scale; });
  return tensor;
}

tg::Examples read_set(const std::string& set, int rows) {
  return {read_idx(set + "-images-idx3-ubyte.gz", {rows, 784}, 16, 1 / 255.0F),
          read_idx(set + "-labels-idx1-ubyte.gz", {rows}, 8, 1)};
}

void fashion_mnist(benchmark::State& state) {
  if (!std::filesystem::exists(folder)) return state.SkipWithError("needs dataset-fashion-mnist");
  const tg::Examples training = read_set("train", 60'000), test = read_set("t10k", 10'000);
  tg::Mlp net({784, 256, 128, 10}, tg::relu, {.dtype = tg::f32});
  tg::Adam adam(net.parameters());
  for (auto _ : state) fit(net, adam, tg::cross_entropy, training, {.epochs = 10, .batch = 128});
  const tg::Tape tape;
  state.counters["accuracy"] = mean(argmax(net.predict(test.x), 1) == test.y).item();
}
BENCHMARK(fashion_mnist)->Iterations(1)->Unit(benchmark::kSecond)->UseRealTime();

}  // namespace
