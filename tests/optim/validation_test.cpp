// Scaling, scores, folds, cross-validation and tuning.
#include <set>

#include <tapegrad/models/kit/folds.hpp>
#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"

using tg::Tensor;

namespace {

const tg::Design& mlp() { return tg::model_file("mlp").design; }

// Two classes by the sign of x1 x2, or at random.
tg::Examples quadrants(std::size_t rows, bool learnable = true) {
  tg::Random random(2);
  const Tensor x = random.normal({rows, 2});
  std::vector<double> y(rows);
  for (std::size_t i = 0; i < rows; ++i)
    y[i] = (learnable ? x[2 * i] * x[2 * i + 1] : random.normal()) > 0;
  return {x, {{rows}, y}};
}

constexpr tg::Problem two_classes{tg::Task::classify, 2, 2};

}  // namespace

TEST_CASE("scalers tell constant columns from tiny ones, and fill missing values") {
  const auto scaled = [](const std::vector<double>& fitted, const std::vector<double>& x,
                         tg::Scaling scaling) {
    return tg::Scaler::fit({{fitted.size(), 1}, fitted}, scaling)
        .apply({{x.size(), 1}, x})
        .reshape({x.size()});
  };
  const double z = std::sqrt(1.5);
  for (const double unit : {1e-12, 1.0, 1e-200, 1e200}) {
    const std::vector<double> column{unit, 2 * unit, NAN, 3 * unit};
    CHECK(distance(scaled(column, column, tg::Scaling::standard), {{4}, {-z, 0, 0, z}}) < 1e-14);
    CHECK(distance(scaled(column, column, tg::Scaling::min_max), {{4}, {0, 0.5, 0.5, 1}}) < 1e-14);
  }
  CHECK(scaled(std::vector(210, 0.1), {0.1, 7}, tg::Scaling::standard) == Tensor::zeros({2}));
  CHECK(scaled({NAN, NAN}, {NAN, 7}, tg::Scaling::min_max) == Tensor::zeros({2}));
}

TEST_CASE("scores follow their definitions") {
  const Tensor predicted({5}, {0, 0, 1, 1, 1}), actual({5}, {0, 1, 1, 1, 2});
  CHECK(score(tg::Task::classify, predicted, actual).accuracy == 0.6);
  const tg::Confusion confusion(3, predicted, actual);
  CHECK(confusion.count(1, 0) == 1);
  CHECK(confusion.precision(0) == 0.5);
  CHECK(confusion.recall(0) == 1);
  CHECK(std::isnan(confusion.precision(2)));

  const tg::Scores scores =
      score(tg::Task::regress, {{4, 1}, {2.5, 0, 2, 8}}, {{4, 1}, {3, -0.5, 2, 7}});
  CHECK(scores.r2 == Approx(1 - 1.5 / 29.1875));
  CHECK(scores.rmse == Approx(std::sqrt(1.5 / 4)));
}

TEST_CASE("folds are disjoint, cover every row, and keep the classes' shares") {
  std::vector<double> labels(50, 0);
  labels.resize(75, 1);
  labels.resize(77, 2);
  std::multiset<std::uint32_t> held_out;
  for (std::size_t k = 0; k < 5; ++k) {
    const tg::Fold fold =
        tg::stratified_fold({{77}, labels}, tg::Task::classify, 5, k, tg::Random(1));
    CHECK(std::ranges::count_if(fold.test, [](auto row) { return row < 50; }) == 10);
    CHECK(std::ranges::count_if(fold.test, [](auto row) { return row >= 50 && row < 75; }) == 5);
    CHECK(std::ranges::find_first_of(fold.train, fold.test) == fold.train.end());
    CHECK(fold.train.size() + fold.test.size() == 77);
    held_out.insert(fold.test.begin(), fold.test.end());
  }
  CHECK(tg::Rows(held_out.begin(), held_out.end()) == tg::all_rows(77));
}

TEST_CASE("a held-out row has no effect on the training of its fold") {
  tg::Examples data = quadrants(40);
  const tg::Recipe recipe{.hidden = {4}, .epochs = 3};
  const tg::CvResult before = cross_validate(mlp(), recipe, two_classes, data);
  data.x.mutable_values<double>()[0] = 1000;
  const tg::CvResult after = cross_validate(mlp(), recipe, two_classes, data);
  int unchanged = 0;
  for (std::size_t k = 0; k < 5; ++k)
    unchanged += before.folds[k].history.losses == after.folds[k].history.losses;
  CHECK(unchanged == 1);
}

TEST_CASE("cross-validation is the same on any number of threads") {
  const auto on = [](std::size_t threads) {
    tg::set_num_threads(threads);
    const tg::CvResult cv =
        cross_validate(mlp(), {.epochs = 5}, two_classes, quadrants(100), {.repeats = 2});
    return std::tuple(cv.predictions, cv.loss(), cv.mean.accuracy, cv.steps());
  };
  CHECK(on(1) == on(3));
  CHECK(std::get<3>(on(0)) == 10 * 5 * 3);
}

TEST_CASE("tuning finds the setting that works, and survives one that diverges") {
  const tg::Recipe recipe{.optimizer = "momentum", .epochs = 40};
  const tg::TuneResult tuned = tune(mlp(), recipe, two_classes, quadrants(300),
                                    {{{}, {16}}, {0.5, 0.9999}, {1e6, 0.1}}, {.folds = 3});
  const tg::Recipe& best = tuned.trials[tuned.best].recipe;
  CHECK(std::tuple(best.hidden, best.lambda, best.lr) ==
        std::tuple(std::vector<std::size_t>{16}, 0.9999, 0.1));
  CHECK(!tuned.trials[0].result);
  CHECK(tuned.test_targets.size() == 60);
  CHECK(tuned.test_scores.accuracy > 0.9);
}

TEST_CASE("the rows behind a tuned score play no part in the choice") {
  tg::Examples data = quadrants(40, false);
  const auto losses = [&] {
    const tg::TuneResult tuned =
        tune(mlp(), {.epochs = 1}, two_classes, data, {{{2}}, {1}, {0.1}}, {.folds = 2});
    return std::pair(tuned.trials[0].result->loss(), tuned.history.loss());
  };
  const auto before = losses();
  int without_effect = 0;
  for (std::size_t row = 0; row < 40; ++row) {
    const double saved = std::exchange(data.x.mutable_values<double>()[2 * row], 9);
    without_effect += losses() == before;
    data.x.mutable_values<double>()[2 * row] = saved;
  }
  CHECK(without_effect == 8);
}

TEST_CASE("unsuitable examples are refused before anything is learned from them") {
  tg::Estimator estimator(tg::model_file("seeds").design, {}, two_classes);
  CHECK_THAT(error_of([&] { estimator.fit({Tensor::ones({2, 2}), Tensor({2}, {1, 2})}); }),
             Has("no class 2"));
  CHECK_THAT(error_of([&] { estimator.fit({Tensor::ones({2, 1}), Tensor({2}, {0, 1})}); }),
             Has("needs [2, 2]"));
  CHECK_THAT(error_of([&] { estimator.predict(Tensor::ones({1, 2})); }), Has("not been trained"));
  CHECK_THAT(error_of([&] { tg::Confusion(2, Tensor({1}, {2}), Tensor({1}, {0})); }),
             Has("no class 2"));
}
