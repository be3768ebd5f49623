#pragma once

#include <tapegrad/core/check/check.hpp>

namespace tapegrad::detail {

// The checker sees scan and iterate as plain loops. This compares that with how they usually run.
std::optional<CheckReport::Culprit> compare_loops(const VarsFunction& f,
                                                  const std::vector<Tensor>& point);

}  // namespace tapegrad::detail
