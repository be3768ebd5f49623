// Every verb works on the model files that are not plain MLPs.
#include <tapegrad/tapegrad.hpp>

#include "support/shell.hpp"

TEST_CASE("lenet, gru and autoencoder have every verb") {
  const Scratch folder;
  tg::save_npy(folder / "x.npy", tg::Random(1).normal({12, 12, 12}));
  tg::save_npy(folder / "y.npy", {{12}, {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1}});
  std::string text = "a,b\n";
  for (int i = 0; i < 40; ++i) text += fmt::format("{},{}\n", std::sin(i), std::cos(i));
  tg::write_atomically(folder / "t.csv", text);

  struct Case {
    std::string model, data, flags, header;
    long predictions;
  };
  for (const Case& each :
       {Case{"lenet", "x.npy,y.npy", "", "prediction,p_0,p_1\n", 12},
        Case{"gru", "t.csv", "--window 4", "prediction\n", 37},
        Case{"autoencoder", "t.csv", "--sparsity 0.5", "reconstruction_error\n", 40}}) {
    const auto run = [&](const std::string& command) {
      const Ran ran = shell(command, folder.path);
      INFO(command << "\n" << ran.err);
      CHECK(ran.status == 0);
      return ran.out;
    };
    const std::string data = " --data " + each.data,
                      model = fmt::format(" {}{} {} --hidden 2 --epochs 1 ", each.model, data,
                                          each.flags);
    run("tapegrad train" + model + "--out m --report r.html");
    CHECK_THAT(run("tapegrad train " + each.model + data + " --resume m --epochs 2"),
               Has("2 epochs"));
    CHECK_THAT(run("tapegrad cv" + model + "--folds 2 --report r.html"), Has("held-out rows"));
    CHECK_THAT(run("tapegrad tune" + model + "--folds 2 --lambda 1 --report r.html"), Has("Best:"));
    CHECK_THAT(run("tapegrad eval m --json" + data), Has(each.model));
    const std::string predicted = run("tapegrad predict m" + data);
    CHECK(predicted.starts_with(each.header));
    CHECK(std::ranges::count(predicted, '\n') == each.predictions + 1);
    CHECK_THAT(run("tapegrad explain" + model), Has("Backward"));
    CHECK_THAT(run("tapegrad graph" + model + "--plan"), Has("digraph"));
    if (each.model != "lenet") CHECK_THAT(run("tapegrad check" + model), Has("agrees"));
    run("tapegrad export m --out m.h && ${CC:-cc} -std=c99 -fsyntax-only -x c m.h");
    run("${CC:-cc} -std=c23 -fsyntax-only -x c m.h");
  }
  CHECK_THAT(shell("tapegrad train --help").out, Has("--sparsity"));
  CHECK_THAT(shell("tapegrad train gru --data t.csv --sparsity 1", folder.path).err,
             Has("no setting"));
  CHECK_THAT(shell("tapegrad train lenet --data x.npy,y.npy --out y.npy", folder.path).err,
             Has("would overwrite"));
}
