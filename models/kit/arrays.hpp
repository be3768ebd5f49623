// Data sets from files of arrays: x.npy,y.npy,weights.npy or fewer; or one .safetensors file with
// the tensors x, y and weights.
#pragma once

#include <tapegrad/models/kit/tables/dataset.hpp>

namespace tapegrad {

// The files that a source names, or none if it is not arrays.
std::vector<std::filesystem::path> array_files(const std::string& source);

// Without a task, at most 20 different whole numbers in one column are classes.
Dataset read_arrays(const std::string& source, std::optional<Task> task = {});
Dataset read_arrays(const std::string& source, const Schema& schema, Targets targets);

}  // namespace tapegrad
