// The command's defaults on the kinds of table that people have. The tables are invented.
#include "support/desk.hpp"

namespace {

struct Tables : Desk {
  Tables() { std::filesystem::copy(TESTS_DIR "/fixtures/tables", path); }
  nlohmann::json cv(const std::string& data) const {
    return json("tapegrad cv mlp --data " + data);
  }
  // One epoch is enough to see how a table was read.
  nlohmann::json read(const std::string& data) const {
    return json("tapegrad train mlp --epochs 1 --l2 1e-9 --out m --data " + data);
  }
};

}  // namespace

TEST_CASE("the defaults learn from text, blanks, dates and codes", "[slow]") {
  const Tables desk;
  for (const auto& [data, least] : {std::pair("zones.csv", 0.95),
                                    {"surname.csv", 0.86},
                                    {"blank_or_x.csv", 0.99},
                                    {"hourly.csv", 0.95},
                                    {"german_thousands.csv --decimal comma", 0.98},
                                    {"dose_two.csv", 0.99},
                                    {"few_patterns.csv", 1.0},
                                    {"zip.csv --categorical zipcode", 0.98}}) {
    INFO(data);
    const nlohmann::json scores = desk.cv(data);
    CHECK(scores[scores["task"] == "regress" ? "r2" : "accuracy"] >= least);
    CHECK(scores["beats_baseline"] == true);
  }
  CHECK(desk.cv("duplicates.csv")["accuracy"] < 0.65);  // its labels are random
}

TEST_CASE("headers, written numbers and labels are read for what they are") {
  const Tables desk;
  for (const char* data :
       {"wavelength_class_header.csv", "wavelength_header.csv", "year_header.csv"})
    CHECK(desk.read(data)["rows"] == 60);
  CHECK(desk.read("year_header.csv --no-header")["rows"] == 61);
  const nlohmann::json clean = desk.read("rent.csv");
  CHECK(desk.read("thousands_commas.csv")["rmse"] == clean["rmse"]);
  CHECK(desk.read("metadata_rows.csv")["rmse"] == clean["rmse"]);
  for (const std::string data : {"money.csv", "percent.csv"}) {
    desk.run("tr -d '$%' <" + data + " >plain.csv");
    CHECK(desk.read(data)["rmse"] == desk.read("plain.csv")["rmse"]);
  }
  using Strings = std::vector<std::string>;
  CHECK(desk.read("region_na_target.csv")["classes"] == Strings{"APAC", "EU", "NA"});
  CHECK(desk.read("nfd_label.csv")["classes"].size() == 2);
  CHECK(desk.read("label_latin1.csv --encoding latin1")["classes"] ==
        Strings{"Córdoba", "León", "Málaga"});
  CHECK(desk.json("tapegrad eval m --data label_latin1.csv --encoding latin1")["rows"] == 80);
}

TEST_CASE("what cannot be read is refused with its true cause") {
  const Tables desk;
  const auto refusal = [&](const std::string& words) {
    return desk.failure("tapegrad " + words, 2);
  };
  CHECK_THAT(refusal("cv mlp --data german_thousands.csv"),
             Has("line 4") && Has("--decimal comma"));
  CHECK_THAT(refusal("cv mlp --data label_latin1.csv"), Has("line 2") && Has("--encoding"));
  CHECK_THAT(refusal("cv mlp --data label_latin1.csv --encoding ascii"),
             Has("line 2: this is not"));
  CHECK_THAT(refusal("cv mlp --data rent.csv --encoding elvish"), Has("none of that name"));
  CHECK_THAT(refusal("cv mlp --data plants.arff"), Has("is ARFF"));
  CHECK_THAT(refusal("cv mlp --data comma_clash.csv"), Has("line 2") && Has("decimal comma"));
  CHECK_THAT(refusal("train perceptron --data or --hidden 50,50"), Has("no use for --hidden"));
  desk.read("rent.csv");
  CHECK_THAT(refusal("predict m --data total_row.csv"), Has("line 47") && Has("a row of totals"));
  desk.read("line.csv");
  CHECK_THAT(refusal("train mlp --resume m --epochs 99 --data line_other.csv --out n"),
             Has("train a new model"));
  CHECK(!desk.has("n"));
}

TEST_CASE("a blank means in new rows what it did in training") {
  const Tables desk;
  desk.json("tapegrad train mlp --data blank_or_x.csv --out m");
  const std::vector<double> costs =
      desk.json("tapegrad predict m --data blank_or_x_new.csv")["predictions"];
  // Least squares gives 5.6 + 9.88 age, and 900.1 more for an x.
  CHECK(costs.at(0) == Approx(1301).margin(30));
  CHECK(costs.at(1) == Approx(401).margin(30));
}

TEST_CASE("an hour that training never saw gets a sane prediction") {
  const Desk desk;
  std::string text = "when,y\n";
  for (int i = 0; i < 56; ++i)
    text += fmt::format("2024-02-{:02} {}:00,{}.5\n", i / 2 + 1, i % 2 * 12, i % 2 * 10);
  desk.write("twice.csv", text);
  desk.write("new.csv", "when\n2024-02-10 06:00\n");
  desk.json("tapegrad train mlp --data twice.csv --out m");
  const double y = desk.json("tapegrad predict m --data new.csv")["predictions"][0];
  CHECK((y > -5 && y < 15));
}

TEST_CASE("a model that only guesses the commonest class is shown up") {
  const Tables desk;
  const std::string command = "tapegrad cv mlp --data rare.csv --epochs 5";  // 20 frauds in 1,000
  const nlohmann::json scores = desk.json(command + " --report r.html");
  CHECK(scores["baseline"]["accuracy"].get<double>() == Approx(0.98));
  CHECK(scores["beats_baseline"] == false);
  CHECK(scores["recall"] == std::vector{1.0, 0.0});
  CHECK(scores["balanced_accuracy"] == 0.5);
  CHECK(scores["auc"].is_number());
  const std::string page = tg::read_file(desk / "r.html");
  for (const std::string& text : {desk.run(command).out, page})
    CHECK_THAT(text, Has("has accuracy 98.0%") && Has("does not beat it"));
  CHECK_THAT(page, Has("on rare.csv") && Has("<td>a</td><td>a number</td>"));
}

// As scikit-learn's roc_auc_score, recall_score and balanced_accuracy_score give them.
TEST_CASE("recall, balanced accuracy and AUC") {
  const tg::Scores scores = tg::score(tg::Task::classify, {{6}, {0, 0, 0, 1, 0, 1}},
                                      {{6}, {0, 0, 0, 0, 1, 1}}, {0.1, 0.2, 0.4, 0.6, 0.4, 0.9});
  CHECK(scores.recall == std::vector{0.75, 0.5});
  CHECK(scores.balanced_accuracy == 0.625);
  CHECK(scores.auc == 0.8125);
}
