#include <algorithm>
#include <bit>

#include <tapegrad/core/plan/rehearsal.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad::plan {
namespace {

using Word = std::uint64_t;
Word address(const void* pointer) { return std::bit_cast<std::uintptr_t>(pointer); }

void say_detail(const Node& node, auto say) {
  const auto& [value, settings, inputs] = *node.detail;
  const auto& [a, b, c, d] = settings.words;
  const auto sizes = std::bit_cast<std::array<Word, 2>>(value.shape.aligned());
  // An op on single numbers has no settings, and its shape follows from its inputs'.
  if (!node.op->kernels.scalars_f64)
    say(sizes[0], sizes[1], value.shape.rank() << 32 | inputs.size(), a, b, c, d);
  for (const Index input : inputs) say(Word{input});
}

}  // namespace

Rehearsal::Scope::Scope(Rehearsal& rehearsal, const Signature* last) : rehearsal_(rehearsal) {
  Recording& tape = *(rehearsal.tape_ = &current_tape());
  rehearsal.swap_memory();
  tape.rewind({});
  tape.prompter = &rehearsal;
  rehearsal.last_ = last;
  rehearsal.agreed_ = rehearsal.spelled_ = rehearsal.sweep_count_ = rehearsal.repeat_count_ = 0;
  rehearsal.words_.clear();
  rehearsal.numbers_differ_ = false;
  rehearsal.spell([&](auto say) { say(Word(tape.dtype)); });
}

void Rehearsal::swap_memory() {
  tape_->nodes.swap_memory(nodes_);
  std::swap(arena_, tape_->arena);
}

// each_word(say) calls say with words. They are compared, and only written down if they differ.
template <class Words>
void Rehearsal::spell(Words each_word) {
  if (last_) {
    const Word *next = last_->data() + agreed_, *const end = last_->data() + last_->size();
    Word difference = 0;
    each_word([&](auto... words) {
      if (end - next < std::ptrdiff_t{sizeof...(words)}) return void(difference = 1);
      ((difference |= *next++ ^ words), ...);
    });
    if (difference == 0) return void(agreed_ = static_cast<std::size_t>(next - last_->data()));
    words_.assign(last_->data(), last_->data() + agreed_);
    last_ = nullptr;
  }
  each_word([&](auto... words) { (words_.push_back(words), ...); });
}

TAPEGRAD_FLATTEN void Rehearsal::spell_nodes() {
  const std::span nodes(tape_->nodes.data() + spelled_, tape_->nodes.size() - spelled_);
  spelled_ += nodes.size();
  const std::size_t first = position() / 2;  // each node has two words or more
  if (numbers_.size() < first + nodes.size()) numbers_.resize(first + nodes.size());
  spell([&, nodes](auto say) {
    say(nodes.size());
    for (Word* known = numbers_.data() + first; const Node& node : nodes) {
      fetch_ahead(&node, 256);
      say(address(node.op), std::bit_cast<Word>(node.operands));
      if (!node.is_small()) {
        say_detail(node, say);
        continue;
      }
      const auto number = std::bit_cast<Word>(node.number);
      if (node.op == &literal_op) say(number);
      if (!TAPEGRAD_USUALLY(*known == number)) *known = number, numbers_differ_ = true;
      ++known;
    }
  });
}

void Rehearsal::sweep(const Arg& y, const Arg& seed, std::span<const Var> wrt,
                      std::span<Var> gradients, bool values_only) {
  Recording& tape = *tape_;
  const auto run = [&] {  // with no prompter, for it and for any sweep that its rules start
    const auto restore = [this](Recording* each) { each->prompter = this; };
    const std::unique_ptr<Recording, decltype(restore)> guard(&tape, restore);
    tape.prompter = nullptr;
    tapegrad::sweep(y, seed, wrt, gradients, values_only);
  };
  const auto is_here = [&](Var x) { return x.serial() == tape.serial; };
  if (tape.dependence.is_in_body || Observer::any() || !is_here(y) || !is_here(seed) ||
      !std::ranges::all_of(wrt, is_here))
    return run();
  spell_nodes();
  spell([&](auto say) {
    say(Word{0}, Word{y.index()} << 32 | seed.index(), 2 * wrt.size() + values_only);
    for (const Var x : wrt) say(Word{x.index()});
  });
  if (sweep_count_ == sweeps_.size()) sweeps_.emplace_back();
  Sweep& known = sweeps_[sweep_count_++];
  Sources& sources = tape.sources;
  if (last_ && known.end) {
    tape.rewind(*known.end);
    for (std::size_t i = 0; i < wrt.size(); ++i) gradients[i] = tape.at(known.gradients[i]);
    sources.held.append_range(known.held);
  } else {
    const std::size_t read = sources.reads.size() + sources.tensors.size();
    const std::ptrdiff_t held = std::ssize(sources.held);
    known.end.reset();
    tape.has_run_users_rule = false;
    run();
    if (tape.has_run_users_rule || read != sources.reads.size() + sources.tensors.size()) return;
    known.end = tape.mark();
    known.gradients.clear();
    for (const Var gradient : gradients) known.gradients.push_back(gradient.index());
    known.held.assign(sources.held.begin() + held, sources.held.end());
  }
  spelled_ = tape.nodes.size();
}

void Rehearsal::repeat(std::span<const Word> cause, Used used, FunctionRef<void()> record) {
  Recording& tape = *tape_;
  std::vector<Sources::Read>& reads = tape.sources.reads;
  if (tape.dependence.is_in_body || Observer::any()) return record();
  spell_nodes();
  cause_.assign_range(cause);
  cause_.push_back(tape.nodes.size() << 32 | reads.size());
  for (const ParameterState* parameter : used) {
    const Sources::Read* read = tape.sources.latest(parameter);
    cause_.push_back(read ? Word(read - reads.data()) << 32 | read->node : no_index);
    cause_.push_back(read ? read->assigned : no_index);
  }
  if (repeat_count_ == repeats_.size()) repeats_.emplace_back();
  Repeat& known = repeats_[repeat_count_++];
  if (last_ && known.end && known.cause == cause_) {
    tape.rewind(*known.end);
    for (const auto& [i, read] : known.reads) {
      if (i == reads.size()) tape.sources.add(read.parameter, read.node);
      reads[i].assigned = read.assigned;
    }
    agreed_ = known.words, spelled_ = tape.nodes.size();
    return;
  }
  known.end.reset(), known.reads.clear();
  const std::size_t earlier = reads.size();
  for (const ParameterState* parameter : used) {
    if (const Sources::Read* read = tape.sources.latest(parameter))
      known.reads.emplace_back(read - reads.data(), *read);
  }
  record();
  spell_nodes();
  for (auto& [i, read] : known.reads) read = reads[i];
  for (std::size_t i = earlier; i < reads.size(); ++i) known.reads.emplace_back(i, reads[i]);
  known.end = tape.mark(), known.cause = cause_;
  known.words = position();
}

Signature* Rehearsal::finish(std::span<const Var> results) {
  const Sources& sources = tape_->sources;
  sweeps_.resize(sweep_count_);
  repeats_.resize(repeat_count_);
  spell_nodes();
  spell([&](auto say) {
    say(Word{1}, sources.reads.size(), sources.tensors.size(), results.size());
    for (const Sources::Read& read : sources.reads)
      say(address(read.parameter.get()), Word{read.assigned});
    for (const Tensor& tensor : sources.tensors) say(Word(tensor.dtype()));
    for (const Var result : results) say(Word{result.index()});
  });
  return last_ ? nullptr : &words_;
}

}  // namespace tapegrad::plan
