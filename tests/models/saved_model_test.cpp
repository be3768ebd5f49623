#include <latch>
#include <thread>

#include <tapegrad/tapegrad.hpp>

#include "support/allocations.hpp"
#include "support/catch.hpp"
#include "support/close.hpp"
#include "support/tables.hpp"

namespace {

tg::Dataset table(int rows, const std::string& target = "kind") {
  return tg::make_dataset(tg::parse_table(made_up_table(rows), "table"), {.target = target});
}

tg::Overrides with(tg::Overrides settings, const char* name, const char* value) {
  settings[name] = value;
  return settings;
}

}  // namespace

TEST_CASE("a resumed run equals an unbroken one, bit for bit") {
  const tg::Overrides settings = GENERATE(
      tg::Overrides{}, tg::Overrides{{"dropout", "0.3"}, {"patience", "50"}, {"lr", "0.3"}},
      tg::Overrides{
          {"optimizer", "nesterov"}, {"dtype", "f64"}, {"l2", "0.001"}, {"order", "drawn"}},
      tg::Overrides{{"optimizer", "rmsprop"}, {"patience", "2"}, {"lr", "0.02"}, {"clip", "0.5"}});
  const tg::Dataset data = table(150, GENERATE("kind", "size", "size,y"));
  const Scratch folder;
  tg::train("mlp", data, with(settings, "epochs", "7")).save(folder / "half");
  tg::Model resumed = tg::Model::load(folder / "half", {{"epochs", "20"}});
  resumed.fit({data.x, data.y});
  const tg::Model unbroken = tg::train("mlp", data, with(settings, "epochs", "20"));
  CHECK(resumed.state_dict() == unbroken.state_dict());
  CHECK(resumed.to_file().metadata == unbroken.to_file().metadata);
  CHECK(resumed.outputs(data.x) == unbroken.outputs(data.x));
}

TEST_CASE("a model resumed on other rows is trained on them, or refuses them") {
  const tg::Dataset data = table(100, "size");
  tg::Examples opposite = data.examples();
  opposite.y = tg::Tensor::empty(data.y.shape());
  for (std::size_t i = 0; i < 100; ++i) opposite.y.mutable_values<double>()[i] = 2000 - data.y[i];
  const tg::TensorFile first =
      tg::train("mlp", data, {{"epochs", "30"}, {"patience", GENERATE("0", "10")}}).to_file();
  tg::Model more = tg::Model::from_file(first, {{"epochs", "80"}});
  more.fit(opposite);
  CHECK(more.score(opposite).r2 > 0.9);
  CHECK_THAT(error_of([&] { tg::Model::from_file(first, {{"epochs", "1"}}).fit(opposite); }),
             Has("raise --epochs"));
}

TEST_CASE("a fold's own labels play no part in its predictions") {
  tg::Random random(5);
  const tg::Tensor x = random.normal({60, 6}), y = random.normal({60, 1});
  const tg::Dataset data = tg::make_dataset(x, y, tg::Task::regress);
  const tg::Overrides quick{{"epochs", "5"}};
  CHECK(tg::train("mlp", data, quick).recipe().l2 > 0);  // the table is all noise
  CHECK(tg::train("mlp", data, {{"epochs", "1"}, {"l2", "0"}}).recipe().l1 == 0);

  // Folds follow the order of the targets, so the largest may grow and keep its place.
  tg::Tensor changed = y;
  const auto labels = changed.mutable_values<double>();
  const auto row = static_cast<std::size_t>(std::ranges::max_element(labels) - labels.begin());
  labels[row] += 50;
  const tg::Dataset other = tg::make_dataset(x, changed, tg::Task::regress);
  CHECK(tg::cross_validate("mlp", data, quick).predictions[row] ==
        tg::cross_validate("mlp", other, quick).predictions[row]);
}

TEST_CASE("the same seed gives the same model on any number of threads") {
  const tg::Dataset data = table(3000);
  const auto on = [&](std::size_t threads) {
    tg::set_num_threads(threads);
    return tg::train("mlp", data,
                     {{"epochs", "2"}, {"batch", "700"}, {"hidden", "200,200"}, {"dropout", "0.1"}})
        .state_dict();
  };
  const tg::StateDict one = on(1);
  CHECK(on(2) == one);
  CHECK(on(5) == one);
  tg::set_num_threads(0);
}

TEST_CASE("weights are saved in PyTorch's layout, and give the model's predictions") {
  const tg::Dataset data = table(60, "size");
  const tg::Model model =
      tg::train("mlp", data, {{"hidden", "none"}, {"dtype", "f64"}, {"epochs", "3"}});
  const tg::StateDict saved = model.to_file().tensors;
  REQUIRE(saved.at("0.weight").shape() == tg::Shape{1, 7});
  double y = saved.at("0.bias")[0];
  for (std::size_t j = 0; j < 7; ++j) {
    y += saved.at("0.weight")[j] * (data.x[j] - saved.at("tapegrad.inputs.offset")[j]) /
         saved.at("tapegrad.inputs.spread")[j];
  }
  CHECK(model.predict(data.x)[0] ==
        Approx(y * saved.at("tapegrad.targets.spread")[0] + saved.at("tapegrad.targets.offset")[0])
            .epsilon(1e-12));
}

TEST_CASE("a damaged or newer file is refused with the cause") {
  const tg::TensorFile good = tg::train("mlp", table(40), {{"epochs", "1"}}).to_file();
  const auto after = [&](auto damage) {
    tg::TensorFile file = good;
    damage(file);
    return error_of([&] { tg::Model::from_file(file); });
  };
  CHECK_THAT(after([](auto& f) { f.metadata["tapegrad.format"] = "3"; }),
             Has("use a newer tapegrad"));
  CHECK_THAT(after([](auto& f) { f.metadata.clear(); }), Has("not a tapegrad model"));
  CHECK_THAT(after([](auto& f) { f.metadata["tapegrad.model"] = "mine"; }),
             Has("no model file 'mine'"));
  CHECK_THAT(after([](auto& f) { f.metadata["tapegrad.recipe.hidden"] = "9000,9000"; }),
             Has("its recipe needs"));
  CHECK_THAT(after([](auto& f) { f.tensors.erase("2.bias"); }), Has("missing: 2.bias"));
  CHECK_THAT(after([](auto& f) { f.tensors["tapegrad.inputs.mean"] = tg::Tensor::zeros({1}); }),
             Has("tapegrad.inputs.mean"));
  CHECK_THAT(error_of([&] { tg::Model::from_file(good, {{"hidden", "5"}}); }),
             Has("keeps its hidden sizes"));
}

// The expected outputs were computed from the stored tensors with NumPy.
TEST_CASE("a model file of format version 1 opens whole") {
  const std::filesystem::path folder = TESTS_DIR "/fixtures/models";
  const tg::TensorFile stored = tg::load_safetensors(folder / "version1.safetensors");
  tg::Model model = tg::Model::load(folder / "version1.safetensors");
  CHECK(model.schema().classes == std::vector<std::string>{"inner", "left", "right"});
  CHECK(model.state_dict() == stored.tensors);

  const tg::Dataset data =
      tg::read_dataset(folder / "version1.csv", model.schema(), tg::Targets::required);
  CHECK(distance(model.outputs(data.x), tg::load_npy(folder / "version1_outputs.npy")) < 1e-5);
  tg::Model resumed = tg::Model::load(folder / "version1.safetensors", {{"epochs", "12"}});
  resumed.fit({data.x, data.y});
  CHECK(resumed.history().epochs() == 12);
  CHECK(resumed.history().losses.back() < model.history().losses.back());
}

// The tables' last columns are the predictions. Those of version 1 are by release 0.1.0, to which
// dates and percentages were labels, a gap told nothing, and the Unicode forms of a word differed.
// Those of version 2 were computed from the stored tensors with pandas and NumPy.
TEST_CASE("a saved model keeps its own reading of a table") {
  const std::string stem = TESTS_DIR "/fixtures/models/" +
                           GENERATE(as<std::string>{}, "version1_text", "version2_table");
  const tg::Model model = tg::Model::load(stem + ".safetensors");
  const tg::Dataset data = tg::read_dataset(stem + ".csv", model.schema(), tg::Targets::required);
  CHECK(distance(model.outputs(data.x), data.y) < 1e-5);
}

TEST_CASE("a model predicts from many threads at once, with no allocation") {
  const tg::Dataset data = table(64);
  const tg::Model model = tg::train("mlp", data, {{"epochs", "2"}, {"dropout", "0.5"}});
  const tg::Tensor expected = model.outputs(data.x);
  constexpr int count = 4;
  std::latch warm(count), go(1), done(count);
  std::vector<std::vector<double>> results(count, std::vector<double>(expected.size()));
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (std::vector<double>& result : results) {
    threads.emplace_back([&] {
      const auto predict = [&](std::size_t row) {
        model.outputs(data.x.values<double>().subspan(5 * row, 5),
                      std::span(result).subspan(3 * row, 3));
      };
      predict(0);
      warm.count_down();
      go.wait();
      for (std::size_t i = 0; i < 6400; ++i) predict(i % 64);
      done.count_down();
    });
  }
  warm.wait();
  CHECK(allocations_of([&] { go.count_down(), done.wait(); }) == 0);
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<double>& result : results)
    CHECK(distance(tg::Tensor(expected.shape(), result), expected) < 1e-5);
}

// The expected outputs were computed from the stored tensors with PyTorch.
TEST_CASE("a model file of format version 2 opens whole") {
  const std::filesystem::path folder = TESTS_DIR "/fixtures/models";
  const tg::TensorFile stored = tg::load_safetensors(folder / "version2.safetensors");
  const tg::Model model = tg::Model::load(folder / "version2.safetensors");
  CHECK(model.to_file().tensors == stored.tensors);
  CHECK(model.schema().window == 3);
  const tg::Tensor x({2, 3, 1}, {1, 2, 3, 5, 4, 2});
  CHECK(distance(model.outputs(x), tg::load_npy(folder / "version2_outputs.npy")) < 1e-5);
}
