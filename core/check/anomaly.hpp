#pragma once

#include <tapegrad/core/check/provenance.hpp>

namespace tapegrad {

// While it lives, the first op that turns finite numbers into infinity, or numbers into NaN, throws
// a tg::RunError with its inputs and source line, in the forward or the backward pass.
class DetectAnomaly : public Provenance {
  void recorded(Handle handle, Site site) override;
  bool needs_values() const override { return true; }
};

}  // namespace tapegrad
