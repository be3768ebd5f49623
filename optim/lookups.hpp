// Plain gradient descent moves only those rows of an embedding that a step has looked up. So an
// eager step works on a small table of just these rows. A plan finds the same saving by itself.
#pragma once

#include <tapegrad/core/parameter.hpp>

namespace tapegrad {

class Lookups {
 public:
  // Empty, unless the table is large and the loss uses it only to look up whole rows.
  Lookups(Var table, Var loss);
  bool empty() const { return results_.empty(); }
  const std::vector<Var>& results() const { return results_; }

  // Finds the rows, and gives their gradient from those of the results.
  Var gradient(std::span<const Var> of_results);
  Var rows_of(Var table) const;
  void assign_rows(const Parameter& table, Var values) const;

 private:
  std::vector<Var> results_;
  std::vector<std::uint32_t> rows_;
};

}  // namespace tapegrad
