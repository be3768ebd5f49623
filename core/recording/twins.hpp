// A loop may convert or transpose one tensor in every step. Each of those is a node of its
// own, but they are twins, which share one value.
#pragma once

#include <map>
#include <vector>

#include <tapegrad/core/recording/node.hpp>

namespace tapegrad {

class Twins {
 public:
  static constexpr std::size_t smallest = 256;  // elements; fewer are sooner copied than looked up

  // How a value is made: by which op, from which numbers, with what shapes and settings.
  using Sizes = std::array<std::uint32_t, Shape::max_rank>;
  using Making = std::tuple<const Op*, const void*, std::size_t, Sizes, std::size_t, Sizes,
                            decltype(Settings::words)>;
  static Making making(const Op& op, const View& from, const Shape& to, const Settings& settings) {
    return {&op,       from.data,    from.shape.rank(), from.shape.aligned(),
            to.rank(), to.aligned(), settings.words};
  }

  // The node that was last made so; no_index if none was.
  Index of(const Making& how) const { return nodes_.contains(how) ? nodes_.at(how) : no_index; }
  void add(const Making& how, Index node) { nodes_[how] = node, order_.emplace_back(node, how); }
  void forget_from(std::size_t node) {
    for (; !order_.empty() && order_.back().first >= node; order_.pop_back())
      nodes_.erase(order_.back().second);
  }

 private:
  std::map<Making, Index> nodes_;
  std::vector<std::pair<Index, Making>> order_;
};

}  // namespace tapegrad
