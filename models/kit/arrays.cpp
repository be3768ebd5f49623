#include <algorithm>
#include <set>

#include <tapegrad/core/files/npy.hpp>
#include <tapegrad/core/files/safetensors.hpp>
#include <tapegrad/core/support/function_ref.hpp>
#include <tapegrad/models/kit/arrays.hpp>
#include <tapegrad/models/kit/tables/columns.hpp>
#include <tapegrad/models/kit/tables/selection.hpp>
#include <tapegrad/models/kit/tables/splitter.hpp>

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
    dataset.source = source;
    if (arrays.contains("weights"))
      dataset.weights = checked_weights(arrays["weights"], dataset.x.shape()[0]);
    if (dataset.weights && dataset.schema.weights.empty()) dataset.schema.weights = "weights";
    return dataset;
  } catch (const Error& error) {
    fail("{}: {}", source, error.what());
  }
}

Column column_of(const Tensor& y) {
  Column labels;
  labels.name = "y";
  for (const double value : y.to_vector()) {
    if (!std::isfinite(value))
      fail("make_dataset: y must be finite; only x may hold NaN, for a missing value");
    labels.cells.emplace_back(value);
  }
  return labels;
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

Dataset make_dataset(Tensor x, Tensor y, Task task) {
  const Shape xs = x.shape();
  if (xs.rank() < 2 || x.size() == 0 || x.size() / xs[0] > max_columns)
    fail(
        "make_dataset: x {} must be [rows, features] or [rows, ...], with 1 to {} numbers in a row",
        xs, max_columns);
  Schema schema{.task = task};
  if (xs.rank() > 2) schema.shape = xs.without(0).to_vector();
  for (std::size_t i = 0; i < x.size() / xs[0]; ++i)
    schema.features.push_back({fmt::format("x{}", i + 1), i});
  const std::size_t targets = task == Task::unsupervised                        ? 0
                              : task == Task::classify || y.shape().rank() != 2 ? 1
                                                                                : y.shape()[1];
  if (targets > max_columns || (targets == 0 && task == Task::regress))
    fail("make_dataset: y {} must have 1 to {} numbers in a row", y.shape(), max_columns);
  for (std::size_t i = 0; i < targets; ++i)
    schema.targets.push_back(targets == 1 ? "y" : fmt::format("y{}", i + 1));
  if (task == Task::classify)
    schema.classes = detail::find_categories({"make_dataset"}, column_of(y));
  return make_dataset(std::move(x), std::move(y), schema, Targets::required);
}

Dataset make_dataset(Tensor x, Tensor y, const Schema& schema, Targets targets) {
  const Shape xs = x.shape(),
              each = schema.shape.empty() ? Shape{schema.inputs()} : Shape(schema.shape);
  if (xs.rank() < 2 || xs[0] == 0 || (xs.without(0) != each && xs.without(0) != Shape{each.size()}))
    fail("make_dataset: x has shape {}, and the model needs rows of shape {}", xs, each);
  const std::size_t rows = xs[0], width = schema.targets.size();
  Dataset dataset{schema, x.to(f64).reshape({rows, each.size()}),
                  Tensor::zeros(width == 0 ? Shape{rows, 0} : Shape{0})};
  if (std::ranges::any_of(dataset.x.values<double>(),
                          [](double value) { return std::isinf(value); }))
    fail("make_dataset: x must be finite, or NaN for a missing value");
  if (width == 0 || targets == Targets::ignored) return dataset;

  if (y.shape() != Shape{rows, width} && (width > 1 || y.shape() != Shape{rows}))
    fail("make_dataset: for x {}, y {} must be [rows] or, for regression, [rows, targets]", xs,
         y.shape());
  const Column labels = column_of(y);
  dataset.y = y.to(f64).reshape(schema.task == Task::classify ? Shape{rows} : Shape{rows, width});
  if (schema.task != Task::classify) return dataset;
  const auto codes = detail::code(labels, schema.classes, {"make_dataset"}, dataset.notes);
  if (const Rows unseen = detail::unknown_rows(labels, codes); !unseen.empty())
    fail("make_dataset: the model has no class {}, which y has in row {}", y[unseen[0]],
         unseen[0] + 1);
  std::ranges::copy(codes, dataset.y.mutable_values<double>().begin());
  return dataset;
}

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
