// The tape against backpropagation by hand, and the reference networks against their claims.
#include <tapegrad/tapegrad.hpp>

#include "support/catch.hpp"
#include "support/close.hpp"

namespace {

void require_hand_gradients(const std::string& name, const tg::Dataset& data,
                            const tg::Overrides& settings, bool has_mixed_signs = false) {
  const tg::ModelFile& file = tg::model_file(name);
  tg::Model model(file, file.recipe_for(data, settings), data.schema);
  const tg::Examples all{data.x, data.y};
  model.fit_scalers(all);
  const std::vector<tg::Parameter> parameters = model.network().parameters();
  if (has_mixed_signs) {
    tg::Random random(4);
    for (const tg::Parameter& parameter : parameters)
      parameter.set(random.normal(parameter.shape()));
  }
  const auto gradients = [&](tg::Var x, tg::Var t) { return grad(model.loss(x, t), parameters); };
  auto compiled = tg::compile(gradients);

  double largest = 0;
  for (const std::uint32_t index : tg::all_rows(all.rows())) {
    const tg::Examples row = model.prepare(all.take({index}));
    tg::ModelFile::HandCase hand{model.recipe(), {}, row.x.to_vector(), row.y.to_vector()};
    for (const tg::Parameter& parameter : parameters)
      hand.parameters.push_back(parameter.value().to_vector());
    const auto expected = file.by_hand(hand);
    REQUIRE(expected.size() == parameters.size());

    const tg::Tape tape;
    const std::vector<tg::Var> eager = gradients(row.x, row.y);
    const std::vector<tg::Tensor> planned = compiled(row.x, row.y);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const tg::Tensor by_hand(parameters[i].shape(), expected[i]);
      CHECK(distance(eager[i].value(), by_hand) < 1e-12);
      CHECK(distance(planned[i], by_hand) < 1e-12);
      for (const double slope : expected[i]) largest = std::max(largest, std::abs(slope));
    }
  }
  CHECK(largest > 1e-3);
}

}  // namespace

TEST_CASE("seeds gradients equal the hand formulas, where z is negative too") {
  const auto data =
      tg::make_dataset(tg::Random(3).normal({6, 7}), {{6}, {0, 1, 2, 2, 1, 0}}, tg::Task::classify);
  require_hand_gradients("seeds", data, {{"seed", GENERATE(as<std::string>{}, "1", "2", "3")}},
                         GENERATE(false, true));
}

TEST_CASE("XOR gradients equal the hand formulas, at depths 1 to 4") {
  require_hand_gradients("xor", tg::model_file("xor").dataset(),
                         {{"activation", GENERATE(as<std::string>{}, "tanh", "logistic")},
                          {"hidden", GENERATE(as<std::string>{}, "2", "3,2", "2,4,2", "2,3,9,2")}});
}

TEST_CASE("the perceptron's gradient is its learning rule") {
  require_hand_gradients("perceptron", tg::model_file("perceptron").dataset("xor"),
                         {{"seed", GENERATE(as<std::string>{}, "1", "2", "3")}});
}

TEST_CASE("XOR ends within 0.1 of its targets for each of 100 seeds", "[slow]") {
  const tg::Dataset gate = tg::model_file("xor").dataset();
  for (int seed = 0; seed < 100; ++seed) {
    const tg::Model model = tg::train("xor", gate, {{"seed", std::to_string(seed)}});
    CHECK(distance(model.outputs(gate.x), tg::Tensor({4, 1}, {0, 1, 1, 0}), 1) < 0.1);
  }
}

TEST_CASE("XOR is learned with logistic units, and with more layers") {
  const tg::Dataset gate = tg::model_file("xor").dataset();
  const tg::Model model =
      tg::train("xor", gate,
                {{"activation", GENERATE(as<std::string>{}, "tanh", "logistic")},
                 {"hidden", GENERATE(as<std::string>{}, "2", "4,4", "4,4,4")}});
  CHECK(distance(model.outputs(gate.x), tg::Tensor({4, 1}, {0, 1, 1, 0}), 1) < 0.1);
}

TEST_CASE("the perceptron learns exactly the gates that a line separates") {
  const std::string name = GENERATE("and", "or", "not", "xor");
  const tg::Dataset gate = tg::model_file("perceptron").dataset(name);
  for (int seed = 0; seed < 20; ++seed) {
    const tg::Model model = tg::train("perceptron", gate, {{"seed", std::to_string(seed)}});
    CHECK((model.predict(gate.x) == gate.y) == (name != "xor"));
  }
}

TEST_CASE("cross-validation of seeds reaches 94%") {
  NEEDS_DATA("seeds_dataset.txt");
  CHECK(tg::cross_validate("seeds", tg::model_file("seeds").dataset(), {}, {.repeats = 10})
            .mean.accuracy >= 0.94);
}

TEST_CASE("the defaults of mlp hold their own against scikit-learn's", "[slow]") {
  struct Case {
    const char *file, *target;
    tg::Task task;
    double peer;  // its default MLP on imputed, standardised columns; for seeds, our own aim
  };
  const auto [name, target, task, peer] =
      GENERATE(Case{"seeds_kaggle_style_header_210x8.csv", "", tg::Task::classify, 0.95},
               Case{"iris_trailing_blank_line.data", "", tg::Task::classify, 0.949},
               Case{"sonar_60_features.csv", "", tg::Task::classify, 0.853},
               Case{"ionosphere_constant_column.csv", "", tg::Task::classify, 0.918},
               Case{"penguins_na_text_columns.csv", "species", tg::Task::classify, 0.993},
               Case{"winequality_red_semicolon_quoted_header.csv", "", tg::Task::regress, 0.280},
               Case{"abalone_text_first_column.csv", "", tg::Task::regress, 0.556});
  const std::string path = fmt::format("tables/{}", name);
  NEEDS_DATA(path);
  const tg::Dataset data = tg::read_dataset(data_file(path), {.target = target, .task = task});
  const tg::CvResult cv = tg::cross_validate("mlp", data, {}, {.repeats = 3});
  CAPTURE(name);
  CHECK(cv.mean.headline() >= peer - 0.01);
}
