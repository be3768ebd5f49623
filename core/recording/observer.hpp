#pragma once

#include <string>
#include <unordered_map>

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// While an Observer lives, it hears of every node that this thread records. Nodes are too small to
// hold names and source lines, so the tools that need those collect them this way.
class Observer {
 public:
  Observer();
  Observer(const Observer&) = delete;
  virtual ~Observer();

  static void announce(Var node, Site site);
  static void announce(Var node, std::string_view name);
  static bool any() { return innermost_ != nullptr; }
  // Observers that need values make compiled functions and training loops run eagerly.
  static bool any_needs_values();

 protected:
  virtual void recorded(Var node, Site site) = 0;
  virtual void named(Var /*node*/, std::string_view /*name*/) {}
  virtual bool needs_values() const { return false; }

 private:
  static inline constinit thread_local Observer* innermost_ = nullptr;
  Observer* outer_;
};

// Remembers where each node came from.
class Provenance : public Observer {
 public:
  struct Origin {
    Site site{};
    std::string name{};  // from Var::named, if any
    Var rule_of{};       // for a node of a backward pass: the node whose rule recorded it
  };
  const Origin& of(Var node) const;

 protected:
  void recorded(Var node, Site site) override;
  void named(Var node, std::string_view name) override;

 private:
  std::unordered_map<std::uint32_t, std::vector<Origin>> by_tape_;
  Origin& slot(Var node);
};

// While it lives, the first op that turns finite numbers into infinity, or numbers into NaN, throws
// a tg::RunError with its inputs and source line, in the forward or the backward pass.
class DetectAnomaly : public Provenance {
  void recorded(Var node, Site site) override;
  bool needs_values() const override { return true; }
};

}  // namespace tapegrad
