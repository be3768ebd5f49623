#include "support/desk.hpp"

namespace {

const std::string train = "tapegrad train mlp --data t.csv ";

}  // namespace

TEST_CASE("every model file is listed and passes its check") {
  const Desk desk;
  for (const std::string model : {"mlp", "perceptron", "seeds", "xor"}) {
    CHECK_THAT(desk.run("tapegrad list").out, Has(model + " "));
    const auto report =
        desk.json("tapegrad check " + model + (model == "seeds" ? " --data t.csv" : ""));
    CHECK(report["passed"] == true);
    if (model != "mlp") CHECK(report["parameters"][0]["error_vs_hand"].get<double>() < 1e-12);
  }
}

TEST_CASE("train and cv report the documented keys") {
  const Desk desk;
  const auto trained = desk.json(train + "--epochs 50 --batch 30");
  CHECK(trained["rows"] == 200);
  CHECK(trained["features"] == 4);
  CHECK(trained["task"] == "classify");
  CHECK(trained["steps"] == 350);
  CHECK(trained["train_seconds"].get<double>() > 0);
  CHECK(trained["loss"].get<double>() < 0.3);
  CHECK(trained["accuracy"].get<double>() > 0.9);

  const auto cv =
      desk.json("tapegrad cv mlp --data t.csv --target size --ignore kind --folds 4 --repeats 2");
  CHECK(cv["task"] == "regress");
  CHECK(cv["features"] == 3);
  CHECK(cv["folds"].size() == 8);
  CHECK(cv["r2"].get<double>() > 0.99);
  CHECK(cv["folds"][7]["rmse"].get<double>() < 10);

  const std::vector<double> outputs = desk.json("tapegrad train xor")["outputs"];
  REQUIRE(outputs.size() == 4);
  for (std::size_t i = 0; i < 4; ++i) CHECK(outputs[i] == Approx(i == 1 || i == 2).margin(0.1));
  CHECK_THAT(desk.run("tapegrad train perceptron --data xor").out, Has("did not converge"));
}

TEST_CASE("a saved model predicts and is scored, with columns matched by name") {
  const Desk desk;
  const auto trained = desk.json(train + "--out m");
  CHECK(desk.json("tapegrad eval m --data t.csv")["accuracy"] == trained["accuracy"]);
  desk.write("new.csv", "size,colour,y,x\n1000,blue,0,0\n1200,green,0,2.5\n,blue,0,-2.5\n");
  const Ran predicted = desk.run("tapegrad predict m --data new.csv | cut -d, -f1");
  CHECK(predicted.out == "prediction\ninner\nright\nleft\n");
  CHECK_THAT(predicted.err, Has("green"));
  CHECK(desk.run("tapegrad predict m --data new.csv | head -1").out ==
        "prediction,p_inner,p_left,p_right\n");

  desk.write("gap.csv", "size,colour,y,x\n1000,blue,0,0\n,,,\n1000,blue,0,0\n,,,\n");
  CHECK_THAT(desk.run("tapegrad predict m --data gap.csv").err, Has("skipped 1 row"));

  desk.json(train + "--target size,y --out two");
  CHECK(desk.run("tapegrad predict two --data t.csv | head -1").out == "prediction,prediction_y\n");
  CHECK(desk.json("tapegrad predict two --data t.csv")["predictions"].size() == 200);
}

TEST_CASE("a class name stays text in a spreadsheet") {
  const Desk desk;
  desk.write("f.csv", "x,kind\n0.1,=1+1\n0.2,=1+1\n5.5,\"a,b\"\n5.7,\"a,b\"\n");
  desk.json("tapegrad train mlp --data f.csv --out m");
  const std::string csv = desk.run("tapegrad predict m --data f.csv").out;
  CHECK_THAT(csv, Has("\n'=1+1,") && Has("\n\"a,b\",") && !Has("\n=") && !Has(",="));
}

TEST_CASE("tune saves the best settings") {
  const Desk desk;
  const auto tuned =
      desk.json("tapegrad tune mlp --data t.csv --epochs 10 --hidden 8 --folds 2 --out m");
  CHECK(tuned["trials"].size() == 9);
  CHECK(tuned["test_rows"] == 40);
  CHECK(tuned["best"]["lr"] == tg::Model::load(desk / "m").recipe().lr);
}

TEST_CASE("bad usage and bad input exit with 2, and name the cause") {
  const Desk desk;
  const auto [command, cause] = GENERATE(table<std::string, std::string>(
      {{"tapegrad", "name a verb"},
       {"tapegrad train nothing", "mlp, perceptron"},
       {"tapegrad train mlp", "--data"},
       {train + "--lr fast", "lr: 'fast'"},
       {train + "--batch 0", "batch: '0'"},
       {train + "--hidden 8,,8", "hidden: ''"},
       {train + "--hidden 90000,90000", "limit"},
       {train + "--activation soft", "choose from elu"},
       {train + "--optimizer eve", "choose from adam"},
       {train + "--target weight", "weight"},
       {train + "--wrong 5", "does not take '--wrong'"},
       {"tapegrad trian mlp", "'trian' is not a verb"},
       {"tapegrad train mlp t.csv", "after --data"},
       {train + "--task regress", "regression needs numbers"},
       {"tapegrad train xor --dropout 0.5", "no Dropout layer"},
       {"cp t.csv u.csv; " + train + "--out u.csv", "would overwrite a table"},
       {"tapegrad cv xor", "4 rows"},
       {"tapegrad predict t.csv --data t.csv", "t.csv"},
       {"TAPEGRAD_DATA_DIR=. tapegrad cv seeds", "seeds_dataset.txt is not in"},
       {train + "--epochs 2000000000 --out no/such/m", "no/such"},
       {train + "--out ./t.csv", "would overwrite"},
       {train + "--out - >>t.csv", "would overwrite"},
       {"ln -s t.csv link; " + train + "--report link", "would overwrite"}}));
  CHECK_THAT(desk.failure(command, 2), Has(cause));
  CHECK(tg::read_file(desk / "t.csv") == made_up_table(200));
}

TEST_CASE("divergence exits with 1 and writes no model") {
  const Desk desk;
  const std::string model = GENERATE("mlp", "seeds", "mlp --target size", "mlp --activation tanh");
  CHECK_THAT(
      desk.failure("tapegrad train " + model + " --data t.csv --optimizer sgd --lr 1e6 --out m", 1),
      Has("diverged in epoch"));
  CHECK(!desk.has("m"));
}

TEST_CASE("too few rows for early stopping is said at the start") {
  const Desk desk;
  desk.write("three.csv", "x,kind\n0.5,a\n1.5,b\n0.7,a\n");
  const Ran ran = desk.run("tapegrad train mlp --data three.csv --patience 5");
  CHECK(ran.status == 0);
  CHECK_THAT(ran.err, Has("Early stopping is off"));
}

TEST_CASE("Ctrl-C saves a model that resumes to the same bits") {
  const Desk desk;
  // The shell replaces itself with the command, and a subshell interrupts it once it is training.
  desk.write("stop.sh",
             "(until [ -s log ]; do sleep 0.05; done; sleep 0.3; kill -INT $$) &\nexec " + train +
                 "--epochs 2000000000 --out cut 2>log");
  CHECK(desk.run("sh stop.sh").status == 1);
  const std::string epochs =
      fmt::format("--epochs {} ", tg::Model::load(desk / "cut").history().epochs() + 2);
  desk.json(train + epochs + "--resume cut --out cut");
  desk.json(train + epochs + "--out whole");
  CHECK(tg::read_file(desk / "cut") == tg::read_file(desk / "whole"));
}

TEST_CASE("a failed write keeps the earlier model, and a closed pipe loses none") {
  const Desk desk;
  desk.json(train + "--epochs 1 --out m");
  const std::string earlier = tg::read_file(desk / "m");
  CHECK_THAT(desk.failure("ulimit -f 4; " + train + "--epochs 2 --out m", 1), Has("too large"));
  CHECK(tg::read_file(desk / "m") == earlier);
  CHECK_THAT(desk.failure("tapegrad predict m --data t.csv >/dev/full", 1), Has("No space"));

  desk.run(train + "--out piped 2>&1 | true");
  CHECK(tg::Model::load(desk / "piped").history().epochs() == 200);
}

TEST_CASE("a model that cannot go to --out is kept under the name that the error gives") {
  const Desk desk;
  // The folder goes while the command waits for its table, after --out has been tried.
  const Ran ran = desk.run(
      "mkdir gone; mkfifo pipe; (exec >pipe; rmdir gone; cat t.csv) &\n"
      "tapegrad train mlp --data pipe --epochs 2 --out gone/m");
  CHECK(ran.status == 1);
  CHECK_THAT(ran.err, Has("mlp-unsaved.safetensors"));
  CHECK(tg::Model::load(desk / "mlp-unsaved.safetensors").history().epochs() == 2);
}

TEST_CASE("a stream gets the file and nothing else, and keeps what it has") {
  const Desk desk;
  desk.json(train + "--epochs 2 --out m");
  const std::string model = tg::read_file(desk / "m"), header = desk.run("tapegrad export m").out;
  for (const std::string out : {"/dev/stdout", "-", "/dev/fd/1"}) {
    CHECK(desk.run(train + "--epochs 2 --out " + out + " | cat").out == model);
    CHECK(desk.run("echo first >log; (tapegrad export m --out " + out +
                   "; echo later) >>log; cat log")
              .out == "first\n" + header + "later\n");
  }
  const std::string predicted = desk.run("tapegrad predict m --data t.csv").out;
  CHECK(desk.run("tapegrad predict m --data - <t.csv").out == predicted);
  CHECK(desk.run("tapegrad predict - --data t.csv <m").out == predicted);
  CHECK(!desk.has("-"));
  CHECK_THAT(desk.failure(train + "--out - --report -", 2), Has("share"));
}

TEST_CASE("counts are decimal") {
  const Desk desk;
  CHECK(desk.json("tapegrad cv mlp --data t.csv --epochs 1 --folds 010")["folds"].size() == 10);
  CHECK_THAT(desk.failure("tapegrad cv mlp --data t.csv --folds 0x10", 2), Has("whole number"));
}
