#pragma once

#include <tapegrad/models/kit/tables/dataset.hpp>

namespace tapegrad {

// 70,000 pictures of clothes, [1, 28, 28] from 0 to 255, of which the last 10,000 are the test set.
// Data: Xiao, Rasul and Vollgraf (2017), Zalando Research, MIT licence.
Dataset fashion_mnist();

}  // namespace tapegrad
