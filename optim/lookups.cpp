#include <algorithm>
#include <unordered_map>

#include <tapegrad/ops/shape.hpp>
#include <tapegrad/optim/lookups.hpp>

namespace tapegrad {

Lookups::Lookups(Var table, Var loss) {
  const Recording& tape = current_tape();
  const Shape whole = table.shape();
  if (whole.size() < ParameterState::large || loss.serial() != tape.serial) return;
  std::size_t looked_up = 0;
  for (Index i = table.index() + 1; i <= loss.index(); ++i) {
    const Node& node = tape.nodes[i];
    if (!node.reads(table.index())) continue;
    looked_up += node.shape().size();
    const bool takes_rows = node.op == &gather_op && node.inputs()[1] != table.index() &&
                            node.settings().as<Along>().axis == 0 &&
                            node.shape().with(0, whole[0]) == whole;
    if (!takes_rows || looked_up > whole.size() / 2) {
      results_.clear();
      return;
    }
    results_.push_back(tape.at(i));
  }
  std::ranges::reverse(results_);  // the order in which a sweep adds up their gradients
}

Var Lookups::gradient(std::span<const Var> of_results) {
  std::vector<Var> indices, gradients;
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (is_unconnected(of_results[i])) continue;  // as is a lookup that failed
    indices.push_back(results_[i].input(1));
    gradients.push_back(of_results[i]);
  }
  if (indices.empty()) return {};
  Tensor places = concat(indices).value().to(f64);  // of the whole table, and then of the small one
  std::unordered_map<double, std::size_t> place_of;
  double row = -1, place = 0;
  for (double& each : places.mutable_values<double>()) {
    if (each != row) {
      const auto [known, is_new] = place_of.try_emplace(row = each, rows_.size());
      if (is_new) rows_.push_back(static_cast<std::uint32_t>(row));
      place = static_cast<double>(known->second);
    }
    each = place;
  }
  return record(scatter_op, {concat(gradients), places}, places.shape().with(0, rows_.size()),
                Along{0});
}

Var Lookups::rows_of(Var table) const {
  return index_select(table, 0,
                      Tensor({rows_.size()}, std::vector<double>(rows_.begin(), rows_.end())));
}

void Lookups::assign_rows(const Parameter& table, Var values) const {
  const Recording& tape = current_tape();
  table.state_->store_rows(rows_, tape.nodes[values.index()].value(), tape.dtype);
}

}  // namespace tapegrad
