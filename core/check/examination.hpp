// Covers every element at little cost: a whole input is moved at once, and only if that does not
// agree is it halved, down to the element at fault.
#pragma once

#include <tapegrad/core/check/probe.hpp>

namespace tapegrad::detail {

class Examination {
 public:
  // Goes up to the options' order, or the first that has a fault. Inputs with elements at kinks are
  // then examined a small step aside as well.
  Examination(Probe& probe, const CheckOptions& options);

  std::vector<CheckReport::Input> inputs;  // without names
  std::vector<CheckReport::Fault> faults;
  // The probe that shows the faults.
  const Probe& probe() const { return beside_ && !faults.empty() ? *beside_ : probe_; }

 private:
  using Elements = std::vector<std::uint32_t>;
  Examination(Probe& probe, const CheckOptions& options, const std::vector<std::size_t>& only);
  Elements narrow(std::size_t input, Elements elements, bool can_step_aside);

  Probe& probe_;
  const CheckOptions& options_;
  std::unique_ptr<Probe> beside_;
};

}  // namespace tapegrad::detail
