// A compiled function is recorded at each call, to see whether the latest plan still fits it.
#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad::plan {

// Everything that a plan depends on, as words.
using Signature = std::vector<std::uint64_t>;

// Each recording is written over the one before. A sweep through built-in rules follows from the
// nodes before it, so while those are the same as last time, its own are still there. So are those
// of a built-in optimiser, and of `unbind`.
class Rehearsal : Prompter {
 public:
  // While it lives, the current tape, which is new, is compared with the signature that the last
  // recording gave. That may be null.
  class Scope {
   public:
    Scope(Rehearsal& rehearsal, const Signature* last);
    Scope(const Scope&) = delete;
    ~Scope() { rehearsal_.swap_memory(); }

   private:
    Rehearsal& rehearsal_;
  };
  // The signature of the recording, which may be taken; null if it is the last one's.
  Signature* finish(std::span<const Var> results);
  // Whether the recording is the last one's in its numbers too, which a signature leaves out.
  bool has_same_numbers() const { return last_ && !numbers_differ_; }

 private:
  struct Sweep {
    std::optional<Recording::Mark> end;  // unless it has to be run again
    std::vector<Index> gradients;
    std::vector<std::shared_ptr<const void>> held;
  };
  struct Repeat {
    std::optional<Recording::Mark> end;
    Signature cause;
    std::size_t words;                                         // of the signature, up to its end
    std::vector<std::pair<std::size_t, Sources::Read>> reads;  // that it made or assigned to
  };

  void sweep(const Arg& y, const Arg& seed, std::span<const Var> wrt, std::span<Var> gradients,
             bool values_only) override;
  void repeat(std::span<const std::uint64_t> cause, Used used, FunctionRef<void()> record) override;
  void spell_nodes();
  template <class Words>
  void spell(Words each_word);
  std::size_t position() const { return last_ ? agreed_ : words_.size(); }
  void swap_memory();

  Recording* tape_ = nullptr;
  Buffer<Node> nodes_;
  Arena arena_;
  const Signature* last_ = nullptr;     // null from the first difference on
  std::size_t agreed_ = 0;              // words
  Signature words_;                     // filled from the first difference on
  std::size_t spelled_ = 0;             // nodes
  std::vector<std::uint64_t> numbers_;  // those of the last recording's small nodes
  bool numbers_differ_ = false;
  std::vector<Sweep> sweeps_;
  std::vector<Repeat> repeats_;
  std::size_t sweep_count_ = 0, repeat_count_ = 0;
  Signature cause_;
};

}  // namespace tapegrad::plan
