#pragma once

#include <tapegrad/core/check/check.hpp>
#include <tapegrad/models/kit/model.hpp>

namespace tapegrad {

// Checks the gradient of a model's loss on a batch of rows spread over the examples, against
// differences and any hand formulas: at its weights, and again with mixed signs on them. It fails
// if nothing could be tested. The scalers must be fitted.
CheckReport check_model(const Model& model, const Examples& examples);

}  // namespace tapegrad
