// A user's rule, unlike ours, may record something else next time. So a sweep that is remembered
// keeps a list of the calls to such rules, and only those are made again.
#pragma once

#include <tapegrad/core/plan/signature.hpp>

namespace tapegrad::plan {

class UsersRules : public RuleWatcher {
 public:
  void clear() { calls_.clear(), words_.clear(); }
  // What the calls recorded.
  const std::vector<Word>& words() const { return words_; }

  Var run(Rule rule, std::size_t k, Var g, Var y) override {
    Recording& tape = current_tape();
    calls_.push_back({rule, k, tape.index_of(g), y.index(), tape.differentiating,
                      tape.wants_values_only, tape.mark()});
    tape.rule_watcher = nullptr;
    const auto restore = [this](Recording* each) { each->rule_watcher = this; };
    const std::unique_ptr<Recording, decltype(restore)> guard(&tape, restore);
    return make(calls_.back(), [&](auto... each) { (words_.push_back(each), ...); });
  }

  // Makes each call again, over its old nodes, until one records something else.
  bool record_the_same() const {
    Recording& tape = current_tape();
    const auto restore = [rule = tape.differentiating,
                          wants = tape.wants_values_only](Recording* each) {
      each->enter_rule(rule), each->wants_values_only = wants;
    };
    const std::unique_ptr<Recording, decltype(restore)> guard(&tape, restore);
    auto next = words_.begin();
    return std::ranges::all_of(calls_, [&](const Call& call) {
      tape.rewind(call.start), tape.enter_rule(call.differentiating);
      tape.wants_values_only = call.wants_values_only;
      bool is_same = true;
      make(call, [&](auto... each) {
        ((is_same = is_same && next != words_.end() && *next++ == each), ...);
      });
      return is_same;
    });
  }

 private:
  struct Call {
    Rule rule;
    std::size_t k;
    Index g, y, differentiating;
    bool wants_values_only;
    Recording::Mark start;
  };
  static Var make(const Call& call, auto say) {
    const Recording& tape = current_tape();
    const Var result = call.rule(call.k, tape.at(call.g), tape.at(call.y));
    say(Word{tape.nodes.size()} << 32 | result.index(),
        2 * tape.sources.count() + (result.serial() == tape.serial));
    for (std::size_t i = call.start.nodes; i < tape.nodes.size(); ++i) {
      const Node& node = tape.nodes[i];
      say(address(node.op), std::bit_cast<Word>(node.operands));
      if (!node.is_small()) say_detail(node, say);
      if (node.operands[0] == no_index) say(std::bit_cast<Word>(node.number));
    }
    return result;
  }

  std::vector<Call> calls_;
  std::vector<Word> words_;
};

}  // namespace tapegrad::plan
