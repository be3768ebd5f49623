#include <tapegrad/core/files/safetensors.hpp>
#include <tapegrad/models/kit/arrays.hpp>

#include "fuzz.hpp"

// The first and last tensors also serve as the arrays of a data set.
void fuzz(std::string_view bytes) {
  const tg::StateDict tensors = tg::parse_safetensors(bytes).tensors;
  if (tensors.empty()) return;
  const auto task = static_cast<tg::Task>(tensors.begin()->first.size() % 3);
  describe(tg::make_dataset(tensors.begin()->second, tensors.rbegin()->second, task));
}
