// A compiled function is recorded at each call, to see whether the latest plan still fits it.
#pragma once

#include <tapegrad/core/plan/users_rules.hpp>

namespace tapegrad::plan {

// Each recording is written over the one before. A sweep follows from the nodes before it and from
// the users' rules, so while those are the same as last time, its own nodes are still there. So are
// those of a built-in optimiser.
class Rehearsal : Prompter {
 public:
  // While it lives, the current tape, which is new, is compared with the signature that the last
  // recording gave. That may be null.
  class Scope {
   public:
    Scope(Rehearsal& rehearsal, Signature* last);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    Rehearsal& rehearsal_;
  };
  // The signature of the recording, which may be taken; null if it is the last one's.
  Signature* finish(std::span<const Var> results);
  // Whether the recording is the last one's in its numbers too.
  bool has_same_numbers() const { return last_ && !numbers_differ_; }

 private:
  struct Position {  // in a signature
    std::size_t nodes = 0, words = 0;
  };
  struct Sweep {
    std::optional<Recording::Mark> end;  // unless it has to be run again
    std::vector<Index> results;
    std::vector<std::shared_ptr<const void>> held;
    UsersRules users_rules;
  };
  struct Repeat {
    std::optional<Recording::Mark> end;
    std::vector<Word> cause;
    Position after;
    std::vector<std::pair<std::size_t, Sources::Read>> reads;  // that it made or assigned to
  };

  void derive(Word how, Var y, Var seed, std::span<const Var> wrt, std::span<Var> results,
              FunctionRef<void()> record) override;
  void repeat(std::span<const std::uint64_t> cause, Used used, FunctionRef<void()> record) override;
  void catch_up() override;
  bool agree(std::span<const Node> nodes);
  template <class Words>
  void spell(Words each_word);
  void part_ways();
  Position position() const {
    return last_ ? agreed_ : Position{next_.nodes.size(), next_.words.size()};
  }
  void swap_memory();

  Recording* tape_ = nullptr;
  Buffer<Node> nodes_;
  Arena arena_;
  Signature* last_ = nullptr;  // null from the first difference on; it takes the new numbers
  Position agreed_;
  Signature next_;           // filled from the first difference on
  std::size_t spelled_ = 0;  // nodes of the tape
  bool numbers_differ_ = false;
  std::vector<Sweep> sweeps_;
  std::vector<Repeat> repeats_;
  std::size_t sweep_count_ = 0, repeat_count_ = 0;
  std::vector<Word> cause_;
  Word upsets_ = 0;
};

}  // namespace tapegrad::plan
