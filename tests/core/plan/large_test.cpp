// Sizes at which kernels pack and block, and at which plans and eager ops share out tiles.
#include <support/modes.hpp>

#include <tapegrad/tapegrad.hpp>

using tg::Shape, tg::Tensor, tg::Var;

namespace {

// Sums of products of these are exact, in any order.
Tensor small_integers(const Shape& shape, std::uint64_t seed, tg::Dtype dtype) {
  tg::Random random(seed);
  std::vector<double> values(shape.size());
  for (double& value : values) value = static_cast<double>(random.below(5)) - 2;
  return {shape, values, dtype};
}

}  // namespace

TEST_CASE("products and their gradients match plain loops") {
  const std::array<std::size_t, 4> sizes[] = {
      {1, 1, 3, 10},    {1, 1, 1100, 19},  {1, 5, 300, 7},    {1, 33, 1, 70},    {1, 300, 40, 1},
      {1, 40, 290, 50}, {1, 110, 9, 1100}, {1, 290, 37, 270}, {1, 2, 70'000, 3}, {1, 70'000, 2, 1},
      {3, 6, 100, 25},  {5, 41, 16, 1},    {2, 70, 18, 70}};
  for (const auto [batch, m, k, n] : sizes) {
    const auto matrices = [batch](std::size_t rows, std::size_t cols) {
      return batch > 1 ? Shape{batch, rows, cols} : Shape{rows, cols};
    };
    const std::vector<double> a = small_integers(matrices(m, k), 1, tg::f64).to_vector(),
                              b = small_integers(matrices(k, n), 2, tg::f64).to_vector(),
                              g = small_integers(matrices(m, n), 3, tg::f64).to_vector();
    std::vector<double> y(g.size()), new_a = a, new_b = b;
    for (std::size_t row = 0; row < batch * m; ++row) {
      for (std::size_t d = 0; d < k; ++d) {
        const std::size_t i = row * k + d, first = (row / m * k + d) * n;
        for (std::size_t j = 0; j < n; ++j) {
          y[row * n + j] += a[i] * b[first + j];
          new_a[i] -= g[row * n + j] * b[first + j];
          new_b[first + j] -= g[row * n + j] * a[i];
        }
      }
    }
    for (const Mode& mode : all_modes) {
      CAPTURE(batch, m, k, n, mode.name());
      const tg::Parameter left(Tensor(matrices(m, k), a, mode.dtype)),
          right(Tensor(matrices(k, n), b, mode.dtype));
      const Tensor seed(matrices(m, n), g, mode.dtype);
      tg::Sgd sgd({left, right}, {.lr = 1});
      const std::vector<Tensor> results = mode.run([&] {
        const Var product = matmul(left, right);
        sgd.minimize(sum(product * seed));
        return std::vector{product};
      });
      CHECK((results[0].to_vector() == y));
      CHECK((left.value().to_vector() == new_a));
      CHECK((right.value().to_vector() == new_b));
    }
  }
}

TEST_CASE("a convolution of any stride and its gradient match plain loops") {
  constexpr std::size_t batch = 3, height = 12, width = 37;
  for (const std::size_t stride : {1, 2, 3, 9, 20}) {
    const Shape image{batch, 1, height, width},
        result{batch, 1, (height - 2) / stride + 1, (width - 3) / stride + 1};
    const Tensor x = small_integers(image, 1, tg::f64),
                 w = small_integers({1, 1, 2, 3}, 2, tg::f64),
                 g = small_integers(result, 3, tg::f64);
    std::vector<double> y(result.size()), slopes(image.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      const std::size_t row = i / result[3],
                        corner = (row / result[2] * height + row % result[2] * stride) * width +
                                 i % result[3] * stride;
      for (std::size_t p = 0; p < w.size(); ++p) {
        y[i] += w[p] * x[corner + p / 3 * width + p % 3];
        slopes[corner + p / 3 * width + p % 3] += w[p] * g[i];
      }
    }
    expect(
        [&] {
          const Var pixels = x, convolved = conv2d(pixels, w, {stride});
          return std::vector{convolved, grad(sum(convolved * g), pixels)};
        },
        {Tensor(result, y), Tensor(image, slopes)});
  }
}

TEST_CASE("a step's shortcuts give the plain gradients, and the same bits on any threads") {
  // Rows of 7 and of 23 fill no whole vectors, so that a tile that wrote past its end would show.
  const Tensor images = tg::Random(0).normal({19, 2, 23, 18});
  const auto trained = [&](const Mode& mode, bool by_minimize, std::size_t threads) {
    const tg::Conv2d conv(2, 3, 3, {.padding = 1, .dtype = mode.dtype, .seed = 1});
    const tg::MultiheadAttention attend(27, 3, {.causal = true, .dtype = mode.dtype, .seed = 2});
    const tg::Gru gru(27, 7, {.dtype = mode.dtype, .seed = 3});
    std::vector<tg::Parameter> weights = conv.parameters();
    std::ranges::copy(attend.parameters(), std::back_inserter(weights));
    std::ranges::copy(gru.parameters(), std::back_inserter(weights));
    tg::Adam adam(weights, {.lr = 0.1, .eps = 0.1});
    tg::set_num_threads(threads);
    mode.run([&] {
      const Var pooled = max_pool2d(tanh(conv(images)), 2, 2, 1);
      const Var words = reshape(permute(slice(pooled, 3, 1), {0, 2, 1, 3}), {19, 12, 27});
      const Var mixed = layer_norm(words + silu(attend(words))) / softplus(mean(words, -1, true));
      const Var loss = mean(square(gru(mixed))) + mean(sigmoid(pooled));
      by_minimize ? adam.minimize(loss) : adam.step(grad(loss, weights));
      return std::vector{loss};
    });
    tg::set_num_threads(0);
    std::vector<double> all;
    for (const tg::Parameter& weight : weights)
      std::ranges::copy(weight.value().to_vector(), std::back_inserter(all));
    return list(all);
  };
  const Tensor plain = trained({false, tg::f64}, false, 1);
  for (const Mode& mode : all_modes) {
    CAPTURE(mode.name());
    const Tensor alone = trained(mode, true, 1);
    CHECK(distance(alone, plain) < 10 * mode.tolerance());
    CHECK((trained(mode, true, 3) == alone));
  }
}

TEST_CASE("a user's optimiser may differentiate the gradient that minimize gives it") {
  struct Newton : tg::Optimizer {
    explicit Newton(const tg::Parameter& w) : Optimizer({w}, 1) {}
    Var update(std::size_t, Var w, Var g) override { return w - g / grad(sum(g), w); }
  };
  const tg::Parameter w(list({1, 2}));
  Newton newton(w);
  const tg::Tape tape;
  newton.minimize(sum(square(w)));
  CHECK(w.value() == list({0, 0}));
}

TEST_CASE("a product on a sequence takes an addend of any shape") {
  const Tensor x = small_integers({2, 3, 4}, 1, tg::f64), w = small_integers({4, 5}, 2, tg::f64);
  for (const Shape& shape : {Shape{5}, {3, 5}, {2, 1, 5}, {1, 3, 5}, {2, 3, 1}, {2, 3, 5}}) {
    CAPTURE(shape);
    const Tensor added = small_integers(shape, 3, tg::f64);
    std::vector<double> y(30);
    for (std::size_t i = 0; i < y.size(); ++i) {
      const auto at = [&](std::size_t slot, std::size_t p) { return p % shape.aligned(slot); };
      y[i] = added[(at(1, i / 15) * shape.aligned(2) + at(2, i / 5 % 3)) * shape.cols() +
                   at(3, i % 5)];
      for (std::size_t k = 0; k < 4; ++k) y[i] += x[i / 5 * 4 + k] * w[k * 5 + i % 5];
    }
    expect([&] { return std::vector{tg::matmul(x, w) + added}; }, {Tensor({2, 3, 5}, y)});
  }
}

namespace {
struct Gated {
  static constexpr auto name = "gated";
  static auto value(auto x, auto gate) { return where(gate < 0, 0, x); }
  template <class V>
  static V vjp(int k, V g, V /*y*/, V /*x*/, V gate) {
    return k == 0 ? where(gate < 0, 0, g) : V{};
  }
};
}  // namespace

TEST_CASE("minimize passes nothing to an input that a rule gives no gradient") {
  for (const Mode& mode : all_modes) {
    CAPTURE(mode.name());
    const Tensor start = Tensor::zeros({100}, mode.dtype);
    const tg::Parameter a(start), b(start);
    tg::Sgd sgd({a, b}, {.lr = 1});
    mode.run([&] {
      const Var loss = sum(tg::elementwise<Gated>(a, sqrt(b)) + copysign(a + 1, sqrt(b)));
      sgd.minimize(loss);
      return std::vector{loss};
    });
    CHECK(a.value() == Tensor::full({100}, -2, mode.dtype));
    CHECK(b.value() == start);
  }
}
