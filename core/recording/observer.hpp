#pragma once

#include <string_view>

#include <tapegrad/core/recording/node.hpp>

namespace tapegrad {

// While an Observer lives, it hears of every node that this thread records. Nodes are too small to
// hold names and source lines, so the tools that need those collect them this way.
class Observer {
 public:
  Observer();
  Observer(const Observer&) = delete;
  virtual ~Observer();

  // Both return the node.
  static Handle announce(Handle node, Site site) {
    for (Observer* each = innermost_; each; each = each->outer_) each->recorded(node, site);
    return node;
  }
  static Handle announce(Handle node, std::string_view name) {
    for (Observer* each = innermost_; each; each = each->outer_) each->named(node, name);
    return node;
  }
  static bool any() { return innermost_ != nullptr; }
  // Observers that need values make compiled functions and training loops run eagerly.
  static bool any_needs_values() { return any_that(&Observer::needs_values); }
  // Those that need every step make scan and iterate run as plain loops.
  static bool any_needs_steps() { return any_that(&Observer::needs_steps); }

 protected:
  virtual void recorded(Handle node, Site site) = 0;
  virtual void named(Handle /*node*/, std::string_view /*name*/) {}
  virtual bool needs_values() const { return false; }
  virtual bool needs_steps() const { return true; }

 private:
  static bool any_that(bool (Observer::*needs)() const) {
    const Observer* each = innermost_;
    while (each && !(each->*needs)()) each = each->outer_;
    return each != nullptr;
  }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Observer* innermost_ =
      nullptr;
  Observer* outer_;
};

}  // namespace tapegrad
