#include <tapegrad/tapegrad.hpp>

#include "support/shell.hpp"

using tg::Tensor;

namespace {

std::size_t count(const std::string& html, const std::string& text) {
  std::size_t found = 0;
  for (auto at = html.find(text); at != std::string::npos; at = html.find(text, at + 1)) ++found;
  return found;
}

// Every element is one of ours and is closed in order, and no number is broken.
void check_sound(const std::string& html) {
  const std::string known =
      " html head title style body h1 h2 p b i main figure figcaption footer div span table tr th "
      "td dl dt dd svg g text ";
  std::vector<std::string> open;
  for (auto at = html.find('<', 1); at != std::string::npos; at = html.find('<', at + 1)) {
    const std::string tag = html.substr(at + 1, html.find_first_of(" >", at) - at - 1);
    if (tag == "meta" || tag == "br" || tag == "path") continue;
    if (tag[0] == '/') {
      REQUIRE((!open.empty() && open.back() == tag.substr(1)));
      open.pop_back();
    } else {
      REQUIRE_THAT(known, Has(' ' + tag + ' '));
      open.push_back(tag);
    }
  }
  CHECK(open.empty());
  for (const char* absent : {"://", "url(", "nan", "inf"}) CHECK(count(html, absent) == 0);
}

// Two inputs, of which the first decides the target.
tg::Dataset stripes(std::size_t rows, double classes, tg::Task task = tg::Task::classify) {
  const Tensor x = tg::Random(1).uniform({rows, 2}, 0, 1);
  std::vector<double> y(rows);
  for (std::size_t i = 0; i < rows; ++i) y[i] = std::floor(classes * x[2 * i]);
  return make_dataset(x, Tensor({rows}, y), task);
}

}  // namespace

TEST_CASE("a training report marks the kept epoch, and counts the confusions") {
  const tg::Dataset data = stripes(60, 2);
  const tg::Model model = tg::train("mlp", data, {{"patience", "3"}});
  tg::Outcome outcome = outcome_of(model, data);
  outcome.actual = Tensor({6}, {0, 0, 0, 1, 1, 1});
  outcome.predicted = Tensor({6}, {0, 1, 1, 1, 1, 1});
  const std::string html = html_report(outcome);
  check_sound(html);
  CHECK(count(html, "class='curve'") == 2);
  CHECK_THAT(html, Has(fmt::format("weights of epoch {},", model.history().best_epoch)) &&
                       Has("Decision boundary"));
  std::string cells;
  for (auto at = html.find("--share:"); at != std::string::npos; at = html.find("--share:", at + 1))
    cells += html[html.find('>', at) + 1];
  CHECK(cells == "1203");
}

TEST_CASE("names stay text in a report") {
  const std::string name = "<script>'\"&\xff", shown = "&#60;script&#62;&#39;&#34;&#38;\uFFFD";
  for (const tg::Task task : {tg::Task::classify, tg::Task::regress}) {
    for (const double classes : {3, 20}) {
      tg::Dataset data = stripes(100, classes, task);
      data.schema.features[0].name = data.schema.targets[0] = name;
      for (std::string& label : data.schema.classes) label.insert(0, name);
      const tg::Model model = tg::train("mlp", data, {{"epochs", "1"}});
      const std::string html = html_report(outcome_of(model, data));
      check_sound(html);
      CHECK(count(html, shown) >= 3);
    }
  }
}

TEST_CASE("a report stays small, however large the run") {
  const tg::ModelFile& file = tg::model_file("mlp");
  for (const tg::Task task : {tg::Task::classify, tg::Task::regress}) {
    const tg::Dataset data = stripes(100'000, 100, task);
    tg::Random random(2);
    const tg::History noisy{.losses = random.uniform({2500}, 0, 1).to_vector(),
                            .validation_losses = random.uniform({2500}, 0, 1).to_vector(),
                            .best_epoch = 1000};
    const tg::Scores scores{task, 0.5, 0.5, 1, {0.5}, {1}};
    std::vector<double> guesses(data.y.size());
    for (double& guess : guesses) guess = static_cast<double>(random.below(100));
    const tg::CvResult cv{{50, {scores, 1, noisy, {0}}}, scores, Tensor(data.y.shape(), guesses)};
    const std::string html =
        html_report(outcome_of(file, data, {.hidden = {2}, .batch = 1000, .epochs = 1}, cv));
    check_sound(html);
    CHECK_THAT(html, Has("The first 10 of 50 folds") && Has("over 50 folds"));
    CHECK(html.size() < 300'000);
  }
}

TEST_CASE("train, cv and tune write reports, even into a closed pipe") {
  const Scratch folder;
  std::string table = "a,b,y\n";
  for (int i = 0; i < 40; ++i) table += fmt::format("{},{},{}\n", i * 7 % 11, i * i % 13, i % 2);
  tg::write_atomically(folder / "t.csv", table);
  const auto report = [&](const std::string& command) {
    shell(fmt::format("rm -f r.html; tapegrad {} --report r.html | true", command), folder.path);
    std::string html = tg::read_file(folder / "r.html");
    check_sound(html);
    return html;
  };
  CHECK_THAT(report("train xor"), Has("Decision boundary") && Has("Stopped after epoch 2500"));
  CHECK_THAT(report("cv mlp --data t.csv --epochs 2 --folds 3"),
             Has("over 3 folds") && Has("Decision boundary"));
  CHECK_THAT(report("cv mlp --data t.csv --epochs 1 --task regress"), Has("against actual"));
  const std::string tuned =
      report("tune mlp --data t.csv --epochs 2 --folds 2 --out m.safetensors");
  CHECK(count(tuned, "%</td>") == 27 + 2);  // the trials, and the recalls
  CHECK(count(tuned, "class='best'") == 1);
  CHECK(std::filesystem::exists(folder / "m.safetensors"));
}
