// The five-fold run of the tutorial that the seeds network comes from, trained on the tape.
// docs/reference-networks.md says where its protocol differs from sound practice.
#pragma once

#include <bit>
#include <random>

#include <tapegrad/tapegrad.hpp>

namespace published {

namespace tg = tapegrad;

// Python's `random` after seed(1): MT19937, whose state comes from init_by_array with the key {1}.
class PythonRandom {
 public:
  PythonRandom() {
    struct Key {
      using result_type = std::uint32_t;
      void generate(std::uint32_t* state, std::uint32_t* end) const {
        const auto size = static_cast<std::uint32_t>(end - state);
        const auto previous = [&](std::uint32_t i) { return state[i - 1] ^ (state[i - 1] >> 30); };
        state[0] = 19650218;
        for (std::uint32_t i = 1; i < size; ++i) state[i] = 1812433253 * previous(i) + i;
        for (std::uint32_t round = 0, i = 1; round < 2 * size - 1; ++round) {
          state[i] = round < size ? (state[i] ^ previous(i) * 1664525) + 1
                                  : (state[i] ^ previous(i) * 1566083941) - i;
          if (++i == size) state[0] = state[size - 1], i = 1;
        }
        state[0] = 1U << 31;
      }
    } key;
    engine_.seed(key);
  }

  double real() {
    const auto high = engine_() >> 5, low = engine_() >> 6;
    return static_cast<double>(high << 26 | low) * 0x1p-53;
  }
  std::size_t below(std::size_t n) {
    for (;;) {
      if (const std::size_t index = engine_() >> (32 - std::bit_width(n)); index < n) return index;
    }
  }

 private:
  std::mt19937 engine_;
};

struct Fold {
  tg::Rows test_rows;
  int correct;
  tg::Mlp network;
};

// Unit by unit, the inputs' weights first and the bias last.
inline void draw_weights(const tg::Linear& layer, PythonRandom& random) {
  const std::size_t inputs = layer.weight().shape()[0], units = layer.weight().shape()[1];
  std::vector<double> weight(inputs * units), bias(units);
  for (std::size_t unit = 0; unit < units; ++unit) {
    for (std::size_t i = 0; i < inputs; ++i) weight[i * units + unit] = random.real();
    bias[unit] = random.real();
  }
  layer.weight().set({{inputs, units}, weight});
  layer.bias().set({{units}, bias});
}

inline std::vector<Fold> run(const tg::Dataset& seeds) {
  const std::size_t rows = seeds.x.shape()[0];
  std::vector<double> one_hot(rows * 3);
  for (std::size_t row = 0; row < rows; ++row)
    one_hot[3 * row + static_cast<std::size_t>(seeds.y[row])] = 1;
  const tg::Examples all{tg::Scaler::fit(seeds.x, tg::Scaling::min_max).apply(seeds.x),
                         {{rows, 3}, one_hot}};

  PythonRandom random;
  tg::Rows left = tg::all_rows(rows);
  std::vector<tg::Rows> parts(5);
  for (tg::Rows& part : parts) {
    while (part.size() < rows / parts.size()) {
      const auto drawn = left.begin() + static_cast<std::ptrdiff_t>(random.below(left.size()));
      part.push_back(*drawn);
      left.erase(drawn);
    }
  }

  std::vector<Fold> folds;
  for (const tg::Rows& test : parts) {
    tg::Mlp net({7, 10, 3}, tg::softplus);
    draw_weights(net.layer(0), random);
    draw_weights(net.layer(1), random);
    tg::Rows training;
    for (const tg::Rows& part : parts) {
      if (&part != &test) training.append_range(part);
    }
    tg::Sgd sgd(net.parameters(), {.lr = 0.005});
    tg::fit(net, sgd, tg::half_sse, all.take(training),
            {.epochs = 500, .batch = 1, .order = tg::Order::fixed});

    int correct = 0;
    for (const std::uint32_t row : test) {
      const std::vector<double> y = net.predict(all.x.take({&row, 1})).to_vector();
      correct += static_cast<double>(std::ranges::max_element(y) - y.begin()) == seeds.y[row];
    }
    folds.push_back({test, correct, net});
  }
  return folds;
}

inline std::string summary(const std::vector<Fold>& folds) {
  std::string counts;
  double correct = 0, rows = 0;
  for (const Fold& fold : folds) {
    counts += fmt::format("{}{}", counts.empty() ? "" : ", ", fold.correct);
    correct += fold.correct;
    rows += static_cast<double>(fold.test_rows.size());
  }
  return fmt::format("{} of {} right: {:.3f}%", counts, folds[0].test_rows.size(),
                     100 * correct / rows);
}

}  // namespace published
