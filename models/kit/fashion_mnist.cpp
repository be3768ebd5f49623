#include <zlib.h>

#include <tapegrad/core/files/data_dir.hpp>
#include <tapegrad/models/kit/arrays.hpp>
#include <tapegrad/models/kit/fashion_mnist.hpp>

namespace tapegrad {
namespace {

// An IDX file is a header, and then one byte for each number.
void read_idx(const std::string& name, long header, std::span<double> numbers) {
  std::filesystem::path path = data_dir() / name;
  if (!std::filesystem::exists(path)) path = "/usr/share/datasets/fashion-mnist/" + name;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) {
    fail(
        "Fashion-MNIST is not here. Install Debian's dataset-fashion-mnist, or put the four .gz "
        "files of "
        "https://github.com/zalandoresearch/fashion-mnist in {}; or give other pictures with "
        "--data",
        data_dir().string());
  }
  std::vector<unsigned char> bytes(numbers.size());
  if (gzseek(file.get(), header, SEEK_SET) != header ||
      gzfread(bytes.data(), bytes.size(), 1, file.get()) != 1)
    fail("{} is damaged, or is not part of Fashion-MNIST", path.string());
  std::ranges::copy(bytes, numbers.begin());
}

}  // namespace

Dataset fashion_mnist() {
  constexpr std::size_t training = 60'000, test = 10'000;
  const auto read = [](const std::string& kind, long header, const Shape& shape) {
    Tensor both = Tensor::empty(shape);
    const std::span<double> numbers = both.mutable_values<double>();
    read_idx("train-" + kind + "-ubyte.gz", header,
             numbers.first(training * shape.without(0).size()));
    read_idx("t10k-" + kind + "-ubyte.gz", header, numbers.last(test * shape.without(0).size()));
    return both;
  };
  Dataset dataset = make_dataset(read("images-idx3", 16, {training + test, 1, 28, 28}),
                                 read("labels-idx1", 8, {training + test}), Task::classify);
  dataset.test_rows = test;
  return dataset;
}

}  // namespace tapegrad
