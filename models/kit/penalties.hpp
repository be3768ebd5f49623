#pragma once

#include <tapegrad/models/kit/design.hpp>

namespace tapegrad::detail {

// Sets l1 and l2 by how much a small network overfits these rows.
void choose_penalties(Recipe& recipe, const Problem& problem, const Examples& training);

}  // namespace tapegrad::detail
