// What the command does with a table, from C++:  own_table [TABLE]
#include <unistd.h>

#include <tapegrad/tapegrad.hpp>

namespace tg = tapegrad;

int main(int argc, char** argv) {
  const std::string table = argc > 1 ? argv[1] : EXAMPLES_DIR "/rings.csv";
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("own_table-{}.safetensors", getpid());

  const tg::Dataset data = tg::read_dataset(table);
  tg::train("mlp", data, {{"hidden", "32,32"}}).save(path);
  const tg::Model model = tg::Model::load(path);
  const tg::Tensor classes = model.predict(data.x);

  const tg::CvResult cv = tg::cross_validate("mlp", data);
  const tg::TuneResult tuned = tg::tune("mlp", data);

  std::filesystem::remove(path);
  const double trained = tg::score(data.schema.task, classes, data.y).headline();
  fmt::print("{}\ntraining rows {:.3f}, cross-validated {:.3f}, tuned {:.3f}\n", tg::describe(data),
             trained, cv.mean.headline(), tuned.test_scores.headline());
  return argc > 1 || std::min({trained, cv.mean.headline(), tuned.test_scores.headline()}) > 0.9
             ? 0
             : 1;
}
