#include <tapegrad/models/kit/model.hpp>

#include "fuzz.hpp"

// Whatever loads must also predict and save.
void fuzz(std::string_view bytes) {
  const tg::Model model = tg::Model::from_file(tg::parse_safetensors(bytes));
  model.predict(tg::Tensor::zeros({2, model.problem().inputs}));
  model.to_file();
}
