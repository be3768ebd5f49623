// A loop may convert or transpose one large tensor in every step. Each of those is a node of its
// own, but they are twins, which share one value.
#pragma once

#include <map>

#include <tapegrad/core/recording/node.hpp>

namespace tapegrad {

class Twins {
 public:
  // The node that was last made in the same way from the numbers at `from`; no_index if none was.
  Index& of(const Op& op, const View& from, const Shape& to, const Settings& settings) {
    const Key key{&op, from.data, from.shape.aligned(), to.aligned(), settings.words};
    return nodes_.try_emplace(key, no_index).first->second;
  }
  void forget_from(std::size_t node) {
    std::erase_if(nodes_, [=](const auto& each) { return each.second >= node; });
  }

 private:
  using Sizes = std::array<std::uint32_t, Shape::max_rank>;
  using Key = std::tuple<const Op*, const void*, Sizes, Sizes, decltype(Settings::words)>;
  std::map<Key, Index> nodes_;
};

}  // namespace tapegrad
