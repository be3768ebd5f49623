// Data sets from arrays, and from files of them: x.npy,y.npy,weights.npy or fewer; or one
// .safetensors file with the tensors x, y and weights.
#pragma once

#include <tapegrad/models/kit/tables/dataset.hpp>

namespace tapegrad {

// From arrays, with the names x1, x2, ... and y. Classes are the distinct values of y. Each example
// keeps the shape that it has in x, though the dataset holds it as a flat row.
Dataset make_dataset(Tensor x, Tensor y, Task task);
Dataset make_dataset(Tensor x, Tensor y, const Schema& schema, Targets targets);

// The files that a source names, or none if it is not arrays.
std::vector<std::filesystem::path> array_files(const std::string& source);

// Without a task, at most 20 different whole numbers in one column are classes.
Dataset read_arrays(const std::string& source, std::optional<Task> task = {});
Dataset read_arrays(const std::string& source, const Schema& schema, Targets targets);

}  // namespace tapegrad
