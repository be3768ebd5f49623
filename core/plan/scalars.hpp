// Scalar code has millions of nodes that each do next to nothing, so a stretch of it is not taken
// into the graph node by node. It becomes one value, an array of numbers, and a list of steps that
// each name their places in that array.
#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad::plan {

// What the importer knows of each node of a tape.
struct Ledger {
  enum class State : std::uint8_t {
    untouched,
    waiting,  // for its stretch to end
    fused,    // a product that its only user computes
    alias,    // equals the node at `place`
    scalar,   // lies at `place` in the array of its stretch
    operand,  // is the importer's operand number `place`
  };
  struct Entry {
    Index uses = 0;  // that are still to come
    Index place = 0;
    Index slot = no_index;  // in the array of the stretch that is being compiled
    State state = State::untouched;
  };
  std::span<const Node> nodes;
  Buffer<Entry> entries;

  Entry& operator[](Index node) const { return entries[node]; }
  Index original(Index node) const {
    while (entries[node].state == State::alias) node = entries[node].place;
    return node;
  }
};

class Scalars {
 public:
  // Compiles the waiting nodes that are given, in tape order.
  Scalars(const Ledger& ledger, std::span<const Index> members, Dtype dtype);

  std::size_t size() const { return slots_; }
  std::size_t bytes() const { return places_.size() * sizeof(Index); }

  // Numbers from outside the stretch. The importer turns each `node` into an input of the call.
  struct Import {
    Index slot, node, input = 0, offset = 0;
  };
  std::vector<Import> imports;

  // Copies the tape's numbers into the array. True if any has changed.
  bool take_numbers(const Node* nodes, std::byte* array) const;
  template <class T>
  void run(const Call& call) const;

 private:
  class Compiler;
  // One op, many times over. One by one, each step has the place of its result and those of its
  // inputs. On vectors, the results lie side by side, and so does each input, unless it has a bit
  // in `repeated`, or in `scattered`; then it has a place for every step.
  // Those steps are padded to whole vectors.
  struct Batch {
    Kernels::Scalars one_by_one = nullptr;
    void (*on_vectors)(const Call&) = nullptr;
    std::uint32_t count;
    std::uint8_t inputs, repeated = 0, scattered = 0;
    bool is_chain = false;
  };
  static constexpr std::size_t widest = 64;  // steps of a batch on vectors
  struct Number {
    Index slot, node;
  };
  Dtype dtype_;
  Index slots_ = 0;
  std::vector<Number> numbers_;
  std::vector<Batch> batches_;
  Buffer<Index> places_;
};

extern const Op scalars_op;
struct Stretch {  // its settings
  const Scalars* scalars;
};

}  // namespace tapegrad::plan
