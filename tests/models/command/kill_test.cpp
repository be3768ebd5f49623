#include <csignal>
#include <thread>

#include <unistd.h>

#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/models/kit/model.hpp>

#include "support/shell.hpp"

TEST_CASE("a process that is killed while it saves leaves a whole model") {
  const tg::Dataset gate = tg::model_file("xor").dataset();
  const auto trained = [&](const char* seed) {
    return tg::train("mlp", gate, {{"hidden", "100,100"}, {"epochs", "1"}, {"seed", seed}});
  };
  const std::array models{trained("1"), trained("2")};
  const Scratch folder;
  const auto start = std::chrono::steady_clock::now();
  models[0].save(folder / "m");
  const auto one_save = std::chrono::steady_clock::now() - start;

  tg::Random random(0);
  std::array<int, 2> seen{};
  for (std::size_t round = 0; round < 200; ++round) {
    std::array<int, 2> ready{};
    REQUIRE(pipe(ready.data()) == 0);
    const pid_t child = fork();
    REQUIRE(child >= 0);
    for (std::size_t i = round; child == 0; ++i) {
      models[i % 2].save(folder / "m");
      if (i == round) close(ready[1]);
    }
    close(ready[1]);
    char nothing = 0;
    CHECK(read(ready[0], &nothing, 1) == 0);  // until the child is in its second save
    close(ready[0]);
    std::this_thread::sleep_for(one_save * random.uniform());
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);

    const tg::Model loaded = tg::Model::load(folder / "m");
    const std::size_t which = loaded.recipe().seed - 1;
    REQUIRE(loaded.state_dict() == models.at(which).state_dict());
    ++seen[which];
  }
  CHECK(std::min(seen[0], seen[1]) > 0);
}
