#include <tapegrad/models/kit/model.hpp>

#include "fuzz.hpp"

// Whatever loads must also predict and save.
void fuzz(std::string_view bytes) {
  const tg::Model model = tg::Model::from_file(tg::parse_safetensors(bytes));
  model.predict(tg::Tensor::zeros({2, model.problem().inputs}));
  model.to_file();
  std::string names, cells;  // and read a table by what it says of its columns
  for (const tg::Feature& feature : model.schema().features) {
    names += feature.name + ";";
    cells += feature.date_format.empty() ? "1;" : "13/02/2024;";
  }
  const tg::Table table = tg::parse_table(names + "\n" + cells, "new", {}, {.header = true});
  model.predict(tg::make_dataset(table, model.schema(), tg::Targets::ignored).x);
}
