#pragma once

#include <deque>
#include <string>
#include <unordered_map>

#include <tapegrad/core/var.hpp>

namespace tapegrad {

// While it lives, remembers where each node came from.
class Provenance : public Observer {
 public:
  struct Origin {
    Site site{};
    std::string name{};  // from Var::named, if any
    Var rule_of{};       // for a node of a backward pass: the node whose rule recorded it
  };
  const Origin& of(Handle node) const { return slot(node); }

 protected:
  void recorded(Handle node, Site site) override {
    if (node.index() == 0 && by_tape_.size() > 64)  // forget the tapes that have ended
      std::erase_if(by_tape_, [](const auto& entry) { return !detail::live_tape(entry.first); });
    const Recording& tape = current_tape();
    slot(node) = {
        site, {}, tape.differentiating == no_index ? Var() : tape.at(tape.differentiating)};
  }
  void named(Handle node, std::string_view name) override { slot(node).name = name; }

 private:
  Origin& slot(Handle node) const {
    std::deque<Origin>& origins = by_tape_[node.serial()];
    if (origins.size() <= node.index()) origins.resize(node.index() + 1);
    return origins[node.index()];
  }
  mutable std::unordered_map<std::uint32_t, std::deque<Origin>> by_tape_;
};

}  // namespace tapegrad
