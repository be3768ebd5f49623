#pragma once

#include <bit>

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad::plan {

// Passes everything that a plan depends on to `accept`, a few words at a time, until it refuses.
template <class Accept>
bool spell_out(const Recording& tape, std::span<const Var> results, Accept accept) {
  using Word = std::uint64_t;
  const auto address = [](const void* pointer) {
    return Word{std::bit_cast<std::uintptr_t>(pointer)};
  };
  const Sources& sources = tape.sources;
  if (!accept(Word(tape.dtype), tape.nodes.size(), sources.reads.size(), sources.tensors.size(),
              results.size())) {
    return false;
  }
  for (const Node& node : std::span(tape.nodes.data(), tape.nodes.size())) {
    const Word literal = node.op == &literal_op ? std::bit_cast<Word>(node.number) : 0;
    if (!accept(address(node.op), std::bit_cast<Word>(node.operands) ^ literal)) return false;
    if (node.is_small()) continue;
    const Detail& detail = *node.detail;
    const auto& [a, b, c, d] = detail.settings.words;
    const Shape& shape = detail.value.shape;
    const auto sizes = std::bit_cast<std::array<Word, 2>>(shape.aligned());
    // An op on single numbers has no settings, and its shape follows from its inputs'.
    if (!node.op->kernels.scalars_f64 &&
        !accept(sizes[0], sizes[1], shape.rank() << 32 | detail.inputs.size(), a, b, c, d)) {
      return false;
    }
    for (const std::uint32_t input : detail.inputs) {
      if (!accept(Word{input})) return false;
    }
  }
  for (const Sources::Read& read : sources.reads) {
    if (!accept(address(read.parameter.get()), Word{read.assigned})) return false;
  }
  for (const Tensor& tensor : sources.tensors) {
    if (!accept(Word(tensor.dtype()))) return false;
  }
  for (const Var result : results) {
    if (!accept(Word{result.index()})) return false;
  }
  return true;
}

}  // namespace tapegrad::plan
