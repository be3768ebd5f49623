// Everything that a plan depends on. Numbers are data, so they may differ between equal signatures.
#pragma once

#include <bit>

#include <tapegrad/core/tape.hpp>

namespace tapegrad::plan {

using Word = std::uint64_t;
inline Word address(const void* pointer) { return std::bit_cast<std::uintptr_t>(pointer); }

inline bool do_the_same(const Node& a, const Node& b) {
  return a.op == b.op && a.operands == b.operands &&
         (a.op != &literal_op || std::bit_cast<Word>(a.number) == std::bit_cast<Word>(b.number));
}

// Calls `say` with the words of a node's Detail. Other things that are said begin with this one.
inline constexpr Word not_a_detail = ~Word{0};
void say_detail(const Node& node, auto say) {
  const auto& [value, settings, inputs] = *node.detail;
  const auto& [a, b, c, d] = settings.words;
  const auto sizes = std::bit_cast<std::array<Word, 2>>(value.shape.aligned());
  // An op on single numbers has no settings, and its shape follows from its inputs'.
  if (!node.op->kernels.scalars_f64)
    say(sizes[0], sizes[1], value.shape.rank() << 32 | inputs.size(), a, b, c, d);
  for (const Index input : inputs) say(Word{input});
}

struct Signature {
  Buffer<Node> nodes;       // but those that follow from the ones before
  std::vector<Word> words;  // their Details, and what else the function did

  bool operator==(const Signature& other) const {
    const auto all = [](const Buffer<Node>& list) { return std::span(list.data(), list.size()); };
    return words == other.words && std::ranges::equal(all(nodes), all(other.nodes), do_the_same);
  }
};

}  // namespace tapegrad::plan
