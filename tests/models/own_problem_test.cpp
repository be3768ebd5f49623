// Model files with their own objective, settings, shapes, weights and data.
#include <support/modes.hpp>

#include <tapegrad/models/kit/folds.hpp>
#include <tapegrad/tapegrad.hpp>

using tg::Tensor, tg::Var;
using Batch = tg::Design::Batch;

namespace {

// y = w x, from w = 0, by plain gradient descent on all rows at once.
struct Slope : tg::Module {
  tg::Parameter w = register_parameter("w", Tensor::zeros({1, 1}));
  explicit Slope(const tg::Design::Blueprint& /*plan*/) {}
  Var forward(tg::Arg x) const override { return matmul(x, w); }
};
const tg::Recipe descent{
    .optimizer = "sgd", .lr = 0.05, .epochs = 400, .scaling = tg::Scaling::none};
double slope_of(const tg::Estimator& model) { return model.network().parameters()[0].item(); }

const tg::RegisterModel smooth{{
    .name = "smooth",
    .design = {.network = tg::build<Slope>,
               .penalty =
                   [](const tg::Design::Batch& b) {
                     return b.recipe["flatness"] * mean(square(grad(sum(b.network(b.x)), b.x)));
                   }},
    .recipe =
        [] {
          tg::Recipe recipe = descent;
          recipe.own = {{"flatness", 2.5, "Of the slope", {0, 2.5}}};
          return recipe;
        }(),
}};

// Solves u' = 3 with no target at all.
const tg::RegisterModel physics{{
    .name = "physics",
    .design = {.network = tg::build<Slope>,
               .objective =
                   [](const Batch& b) { return mean(square(grad(sum(b.network(b.x)), b.x) - 3)); }},
    .recipe = descent,
    .columns = {.task = tg::Task::unsupervised},
}};

const tg::RegisterModel tokens{{
    .name = "tokens",
    .design = {.network =
                   [](const tg::Design::Blueprint& plan) {
                     struct Bag : tg::Module {
                       std::shared_ptr<Module> table;
                       explicit Bag(std::size_t classes)
                           : table(register_module("table", tg::Embedding(5, classes))) {}
                       Var forward(tg::Arg x) const override { return sum((*table)(x), {1, 2}); }
                     };
                     CHECK(plan.shape == tg::Shape{2, 2});
                     return std::make_unique<Bag>(plan.outputs);
                   }},
    .recipe = {.lr = 0.1, .scaling = tg::Scaling::none},
}};

tg::Dataset table(const char* model, const std::string& text,
                  const tg::TableOptions& options = {}) {
  const Scratch folder;
  tg::write_atomically(folder / "t.csv", text);
  return tg::model_file(model).dataset(folder / "t.csv", options);
}

}  // namespace

TEST_CASE("a penalty sees the input, and its setting is saved and tuned") {
  // mean((w x - 2 x)^2) + c w^2 is least at w = 2 m / (m + c), with m = mean(x^2) = 2.5.
  std::string text = "x,y\n";
  for (int i = 0; i < 8; ++i) text += "1,2\n-2,-4\n";
  const tg::Dataset data = table("smooth", text, {.task = tg::Task::regress});
  CHECK(slope_of(tg::train("smooth", data)) == Approx(1));
  const tg::Model model = tg::train("smooth", data, {{"flatness", "7.5"}});
  CHECK(slope_of(model) == Approx(0.5));
  CHECK(tg::Model::from_file(model.to_file()).recipe()["flatness"] == 7.5);
  CHECK(check_model(model, data.examples()).passed);
  const tg::TuneResult tuned =
      tg::tune("smooth", data, {{"lr", "0.05"}, {"lambda", "1"}, {"epochs", "50"}});
  REQUIRE(tuned.trials.size() == 2);
  CHECK(tuned.trials[tuned.best].recipe["flatness"] == 0);

  CHECK_THAT(error_of([&] { tg::train("smooth", data, {{"flatness", "-1"}}); }), Has("from 0 up"));
  CHECK_THAT(error_of([&] { tg::train("mlp", data, {{"flatness", "1"}}); }), Has("no setting"));
  CHECK_THAT(error_of([&] { tg::train("smooth", data, {{"hidden", "3"}}); }),
             Has("no use for --hidden"));
  CHECK_THAT(error_of([&] { tg::train("smooth", data, {{"activation", "elu"}}); }), Has("no use"));
}

TEST_CASE("a model needs no target") {
  const tg::Dataset data = table("physics", "x\n0.5\n1.5\n-2\n4\n");
  const tg::Model model = tg::Model::from_file(tg::train("physics", data).to_file());
  CHECK(distance(model.predict(Tensor({1, 1}, {2})), Tensor({1, 1}, {6})) < 1e-9);
  CHECK(tg::cross_validate("physics", data, {{"epochs", "1"}}, {.folds = 2}).mean.loss ==
        Approx(2.7 * 2.7));
  CHECK_THAT(error_of([&] { tg::train("mlp", data); }), Has("needs a target"));
  CHECK_THAT(error_of([&] { table("physics", "x\n1\n", {.target = "x"}); }), Has("no target"));
  CHECK_THAT(error_of([&] {
               tg::train("physics", table("physics", "x,w\n1.5,1\n3,5\n", {.weights = "w"}));
             }),
             Has("does not use weights"));
}

TEST_CASE("rows and classes have weights") {
  const tg::Dataset data = table("smooth", "x,y,w\n1,1.5,3\n1,5.5,1\n1,99,0\n", {.weights = "w"});
  CHECK(slope_of(tg::train("smooth", data, {{"flatness", "0"}})) == Approx((3 * 1.5 + 5.5) / 4));
  CHECK_THAT(error_of([] { table("mlp", "x,y,w\n1,1.5,3\n1,5.5,\n", {.weights = "w"}); }),
             Has("line 3"));

  // With nothing to tell them apart, each class's probability is its share of the weight.
  const tg::Examples classes{Tensor::zeros({4, 1}), list({0, 0, 0, 1})};
  for (const auto& [weights, share] : {std::pair{"none", 0.25}, {"balanced", 0.5}, {"1,9", 0.75}}) {
    tg::Estimator model({tg::mlp_network()},
                        {.hidden = {}, .optimizer = "sgd", .lr = 1, .class_weights = weights},
                        {tg::Task::classify, 1, 2});
    model.fit(classes);
    CHECK(model.outputs(classes.x)[1] == Approx(share));
  }

  const tg::Tape tape;
  const Tensor y({2, 1}, {0.5, 3}), t({2, 1}, {1, 0});
  const std::uint32_t twice[] = {0, 0, 0, 1};
  for (const tg::Loss loss : {tg::mse, tg::mae, tg::huber, tg::binary_cross_entropy_with_logits})
    CHECK(weighted(loss, y, t, list({1.5, 0.5})).item() ==
          Approx(loss(y.take(twice), t.take(twice)).item()));
  CHECK(weighted(tg::half_sse, y, t, list({3, 1})).item() ==
        tg::half_sse(y.take(twice), t.take(twice)).item());
}

TEST_CASE("arrays keep their shape") {
  const Scratch folder;
  const Tensor x({3, 2, 2}, {0, 1, 1, 1, 4, 4, 3, 2, 1, 0, 0, 0}), y = list({7, 9, 7});
  const std::string first = folder / "a,b.npy", second = folder / "y.npy",
                    both = folder / "d.safetensors";
  save_npy(first, x), save_npy(second, y);
  tg::save_safetensors(both, {{{"x", x}, {"y", y}}, {}});
  const tg::ModelFile& file = tg::model_file("tokens");
  for (const std::string& source : {first + "," + second, both}) {
    const tg::Model model =
        tg::Model::from_file(tg::train("tokens", file.dataset(source)).to_file());
    CHECK(model.schema().classes == std::vector<std::string>{"7", "9"});
    CHECK(model.predict(x) == list({0, 1, 0}));
    CHECK(file.dataset(first, model.schema(), tg::Targets::ignored).x == x.reshape({3, 4}));
    CHECK_THAT(error_of([&] { file.dataset(second, model.schema(), tg::Targets::ignored); }),
               Has("rows of shape [2, 2]"));
  }
  CHECK(tg::train("mlp", file.dataset(both)).predict(x) == list({0, 1, 0}));
  CHECK_THAT(error_of([&] { file.dataset(first); }), Has("no array y"));
  CHECK_THAT(error_of([&] { file.dataset(both, {.target = "1"}); }), Has("not a table"));
  const Tensor narrow = Tensor::zeros({1, 1}), wide = Tensor::zeros({1, 100'001});
  CHECK_THAT(error_of([&] { make_dataset(wide, narrow, tg::Task::regress); }), Has("1 to 100000"));
  CHECK_THAT(error_of([&] { make_dataset(narrow, wide, tg::Task::regress); }), Has("1 to 100000"));
}

TEST_CASE("a series is cut into windows, and split in time") {
  const std::string text = "when,y\na,1\nb,2\nc,3\nd,NA\ne,5\nf,6\ng,7\nh,8\n";
  const tg::Dataset data = table("gru", text, {.window = 2});
  CHECK(distance(data.x, Tensor({5, 2}, {1, 2, 3, NAN, NAN, 5, 5, 6, 6, 7})) == 0);
  CHECK(data.y == Tensor({5, 1}, {3, 5, 6, 7, 8}));
  CHECK(data.scored_rows() == tg::Rows{4});
  const tg::Model model = tg::Model::from_file(tg::train("gru", data, {{"epochs", "1"}}).to_file());
  CHECK(outcome_of(model, data).baseline->rmse == 1);
  const tg::Dataset next =
      make_dataset(tg::parse_table("y\n4\n5\n6\n", "new"), model.schema(), tg::Targets::ignored);
  CHECK(next.x == Tensor({2, 2}, {4, 5, 5, 6}));
  for (std::size_t i = 0; i < 4; ++i) {
    const tg::Fold fold = fold_of(data.y, model.problem(), 4, i, tg::Random(1));
    CHECK(fold.train == tg::all_rows(i + 1));
    CHECK(fold.test == tg::Rows(1, static_cast<std::uint32_t>(i + 1)));
  }
  CHECK_THAT(error_of([&] { table("gru", text); }), Has("too few for a window of 24"));
  CHECK_THAT(error_of([&] { table("gru", text, {.window = 100'001}); }), Has("limit of 100000"));
  CHECK_THAT(error_of([&] { table("mlp", text, {.window = 2}); }), Has("does not forecast"));
}

TEST_CASE("gru beats the last value on hourly bike counts") {
  NEEDS_DATA("tables/bike_hourly_timestamps.csv");
  const tg::Dataset data =
      tg::model_file("gru").dataset(data_file("tables/bike_hourly_timestamps.csv"), {.window = 6});
  const tg::Model model = tg::train("gru", data, {{"epochs", "1"}, {"hidden", "8"}});
  const tg::Outcome outcome = outcome_of(model, data);
  CHECK(outcome.scores.rmse < outcome.baseline->rmse);
}

TEST_CASE("the autoencoder finds the row that is unlike the others") {
  std::string text = "a,b,c\n";
  for (const double x : tg::Random(1).normal({100}).to_vector())
    text += fmt::format("{},{},{}\n", x, -x, 2 * x);
  const tg::Model model = tg::train("autoencoder", table("autoencoder", text), {{"hidden", "8,1"}});
  const Tensor errors = model.predict(Tensor({2, 3}, {1, -1, 2, 1, 1, 2}));
  CHECK(errors[0] < 0.05);
  CHECK(errors[1] > 0.5);
}

TEST_CASE("a saved model predicts without its optimiser") {
  const tg::Dataset data = tg::model_file("xor").dataset();
  const tg::Model trained = tg::train("xor", data, {{"optimizer", "adam"}, {"epochs", "3"}});
  tg::TensorFile file = trained.to_file();
  file.metadata["tapegrad.recipe.optimizer"] = "unknown";
  tg::Model model = tg::Model::from_file(file);
  CHECK(model.outputs(data.x) == trained.outputs(data.x));
  CHECK(model.to_file().tensors == file.tensors);
  CHECK_THAT(error_of([&] { model.fit(data.examples()); }), Has("no optimiser 'unknown'"));
}
