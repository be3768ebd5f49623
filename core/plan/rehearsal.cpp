#include <algorithm>

#include <tapegrad/core/plan/rehearsal.hpp>

namespace tapegrad::plan {

namespace {
enum Event : std::uint8_t { derivation, upset, rules, ending };
}

Rehearsal::Scope::Scope(Rehearsal& rehearsal, Signature* last) : rehearsal_(rehearsal) {
  Recording& tape = *(rehearsal.tape_ = &current_tape());
  rehearsal.swap_memory();
  tape.rewind({});
  tape.prompter = &rehearsal;
  tape.nodes.pause_with([] {
    const Recording& now = current_tape();  // the nodes of a loop's body may yet be spoilt
    if (now.prompter && !now.dependence.is_in_body) now.prompter->catch_up();
  });
  rehearsal.last_ = last;
  rehearsal.agreed_ = {};
  rehearsal.spelled_ = rehearsal.sweep_count_ = rehearsal.repeat_count_ = 0;
  rehearsal.next_.nodes.resize(0), rehearsal.next_.words.clear();
  rehearsal.numbers_differ_ = false;
  rehearsal.spell([&](auto say) { say(Word(tape.dtype)); });
}

Rehearsal::Scope::~Scope() {
  rehearsal_.tape_->nodes.pause_with(nullptr);
  rehearsal_.swap_memory();
}

void Rehearsal::swap_memory() {
  tape_->nodes.swap_memory(nodes_);
  std::swap(arena_, tape_->arena);
}

void Rehearsal::part_ways() {
  next_.nodes.append({last_->nodes.data(), agreed_.nodes});
  next_.words.assign(last_->words.data(), last_->words.data() + agreed_.words);
  last_ = nullptr;
}

// each_word(say) calls say with words. They are compared, and only written down if they differ.
template <class Words>
void Rehearsal::spell(Words each_word) {
  if (last_) {
    const Word *const first = last_->words.data(), *const end = first + last_->words.size();
    const Word* next = first + agreed_.words;
    Word difference = 0;
    each_word([&](auto... words) {
      if (end - next < std::ptrdiff_t{sizeof...(words)}) return void(difference = 1);
      ((difference |= *next++ ^ words), ...);
    });
    if (difference == 0) return void(agreed_.words = static_cast<std::size_t>(next - first));
    part_ways();
  }
  each_word([&](auto... words) { (next_.words.push_back(words), ...); });
}

// Whether these nodes come next in the last signature.
bool Rehearsal::agree(std::span<const Node> nodes) {
  if (last_->nodes.size() - agreed_.nodes < nodes.size()) return false;
  const std::span known(last_->nodes.data() + agreed_.nodes, nodes.size());
  if (std::memcmp(known.data(), nodes.data(), nodes.size_bytes()) != 0) {
    if (!std::ranges::equal(known, nodes, do_the_same)) return false;
    std::ranges::copy(nodes, known.begin());
    numbers_differ_ = true;
  }
  agreed_.nodes += nodes.size();
  return true;
}

TAPEGRAD_FLATTEN void Rehearsal::catch_up() {
  const std::size_t first = std::exchange(spelled_, tape_->nodes.size());
  const std::span nodes(tape_->nodes.data() + first, spelled_ - first);
  if (nodes.empty()) return;
  if (last_ && !agree(nodes)) part_ways();
  if (!last_) next_.nodes.append(nodes);
  if (!tape_->nodes.may_have_details(first)) return;
  spell([nodes](auto say) {
    for (const Node& node : nodes) {
      if (!node.is_small()) say_detail(node, say);
    }
  });
}

void Rehearsal::derive(Word how, Var y, Var seed, std::span<const Var> wrt, std::span<Var> results,
                       FunctionRef<void()> record) {
  Recording& tape = *tape_;
  const auto restore = [this](Recording* each) {
    each->prompter = this, each->rule_watcher = nullptr;
  };
  const std::unique_ptr<Recording, decltype(restore)> guard(&tape, restore);
  tape.prompter = nullptr;  // for `record`, and for any sweep that its rules start
  const auto is_here = [&](Var x) { return x.serial() == tape.serial; };
  if (tape.dependence.is_in_body || Observer::any() || !is_here(y) || !is_here(seed) ||
      !std::ranges::all_of(wrt, is_here))
    return record();
  catch_up();
  spell([&](auto say) {
    say(not_a_detail, derivation, spelled_, Word{y.index()} << 32 | seed.index(),
        wrt.size() << 32 | how);
    for (const Var x : wrt) say(Word{x.index()});
  });
  if (sweep_count_ == sweeps_.size()) sweeps_.emplace_back();
  Sweep& known = sweeps_[sweep_count_++];
  Sources& sources = tape.sources;
  const Recording::Mark start = tape.mark();
  const std::size_t read = sources.count();
  const std::ptrdiff_t held = std::ssize(sources.held);
  const bool is_known = last_ && known.end;
  if (is_known) sources.held.append_range(known.held);
  if (is_known && known.users_rules.record_the_same()) {
    tape.rewind(*known.end);
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = tape.at(known.results[i]);
  } else {
    // What a changed rule has read cannot be taken back, so this recording is like no other.
    if (read != sources.count()) {
      spell([once = upsets_++](auto say) { say(not_a_detail, upset, once); });
    } else {
      tape.rewind(start);
      sources.held.resize(static_cast<std::size_t>(held));
    }
    known.end.reset(), known.users_rules.clear();
    tape.rule_watcher = &known.users_rules;
    record();
    if (read != sources.count() || !std::ranges::all_of(results, is_here)) return;
    known.end = tape.mark();
    known.results.clear();
    for (const Var result : results) known.results.push_back(result.index());
    known.held.assign(sources.held.begin() + held, sources.held.end());
  }
  spell([&](auto say) {
    say(not_a_detail, rules, known.users_rules.words().size());
    for (const Word word : known.users_rules.words()) say(word);
  });
  spelled_ = tape.nodes.size();
}

void Rehearsal::repeat(std::span<const Word> cause, Used used, FunctionRef<void()> record) {
  Recording& tape = *tape_;
  std::vector<Sources::Read>& reads = tape.sources.reads;
  if (tape.dependence.is_in_body || Observer::any()) return record();
  catch_up();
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
    agreed_ = known.after, spelled_ = tape.nodes.size();
    return;
  }
  known.end.reset(), known.reads.clear();
  const std::size_t earlier = reads.size();
  for (const ParameterState* parameter : used) {
    if (const Sources::Read* read = tape.sources.latest(parameter))
      known.reads.emplace_back(read - reads.data(), *read);
  }
  record();
  catch_up();
  for (auto& [i, read] : known.reads) read = reads[i];
  for (std::size_t i = earlier; i < reads.size(); ++i) known.reads.emplace_back(i, reads[i]);
  known.end = tape.mark(), known.cause = cause_;
  known.after = position();
}

Signature* Rehearsal::finish(std::span<const Var> results) {
  const Sources& sources = tape_->sources;
  sweeps_.resize(sweep_count_);
  repeats_.resize(repeat_count_);
  catch_up();
  spell([&](auto say) {
    say(not_a_detail, ending, spelled_, sources.reads.size(), sources.tensors.size(),
        results.size());
    for (const Sources::Read& read : sources.reads)
      say(address(read.parameter.get()), Word{read.assigned});
    for (const Tensor& tensor : sources.tensors) say(Word(tensor.dtype()));
    for (const Var result : results) say(Word{result.index()});
  });
  return last_ ? nullptr : &next_;
}

}  // namespace tapegrad::plan
