#include <algorithm>
#include <set>

#include <tapegrad/core/files/npy.hpp>
#include <tapegrad/core/files/safetensors.hpp>
#include <tapegrad/core/support/function_ref.hpp>
#include <tapegrad/models/kit/arrays.hpp>
#include <tapegrad/models/kit/tables/selection.hpp>

namespace tapegrad {
namespace {

// Reads the arrays, has `make` turn x and y into a data set, and adds the weights.
Dataset with_arrays(const std::string& source, bool needs_y,
                    FunctionRef<Dataset(Tensor, Tensor)> make) {
  const std::vector<std::filesystem::path> files = array_files(source);
  const std::array names{"x", "y", "weights"};
  if (files.empty() || files.size() > names.size())
    fail("{}: give x.npy,y.npy,weights.npy or fewer, or one .safetensors file", source);
  StateDict arrays;
  if (files[0].extension() != ".npy") arrays = load_safetensors(files[0]).tensors;
  for (std::size_t i = 0; i < files.size() && files[0].extension() == ".npy"; ++i)
    arrays[names[i]] = load_npy(files[i]);
  if (!arrays.contains("x") || (needs_y && !arrays.contains("y"))) {
    fail("{} has no array {}; give x.npy,y.npy, or a .safetensors file with the tensors x and y",
         source, arrays.contains("x") ? "y, of the targets" : "x, of the inputs");
  }
  try {
    Dataset dataset = make(arrays["x"], arrays["y"]);
    if (arrays.contains("weights"))
      dataset.weights = checked_weights(arrays["weights"], dataset.x.shape()[0]);
    return dataset;
  } catch (const Error& error) {
    fail("{}: {}", source, error.what());
  }
}

Task task_of(const Tensor& y) {
  const std::vector<double> values = y.to_vector();
  const std::set distinct(values.begin(), values.end());
  const bool are_classes = y.shape().rank() > 0 && y.size() == y.shape()[0] &&
                           distinct.size() <= detail::most_guessed_classes &&
                           std::ranges::all_of(values, [](double x) { return x == std::floor(x); });
  return are_classes ? Task::classify : Task::regress;
}

}  // namespace

std::vector<std::filesystem::path> array_files(const std::string& source) {
  if (source.ends_with(".safetensors")) return {source};
  std::vector<std::filesystem::path> files;
  for (std::size_t start = 0, end = 0; source.ends_with(".npy") && start < source.size();
       start = end + 1) {
    end = std::min(source.find(".npy,", start), source.size() - 4) + 4;
    files.emplace_back(source.substr(start, end - start));
  }
  return files;
}

Dataset read_arrays(const std::string& source, std::optional<Task> task) {
  return with_arrays(source, task != Task::unsupervised, [&](Tensor x, Tensor y) {
    return make_dataset(x, y, task ? *task : task_of(y));
  });
}

Dataset read_arrays(const std::string& source, const Schema& schema, Targets targets) {
  return with_arrays(source, targets == Targets::required && !schema.targets.empty(),
                     [&](Tensor x, Tensor y) { return make_dataset(x, y, schema, targets); });
}

}  // namespace tapegrad
