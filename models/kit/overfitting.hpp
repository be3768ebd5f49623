#pragma once

#include <tapegrad/models/kit/tables/dataset.hpp>

namespace tapegrad {

// How much better a small network with no penalty does on the rows that it was trained on than on
// the others: 0 if no better, and 1 if it only memorises. It trains two, on halves of a sample.
double overfitting(const Dataset& dataset);

}  // namespace tapegrad
