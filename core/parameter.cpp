// A tape keeps a list of its reads of parameters, in `sources`. Each notes the leaf that was made,
// and the version of the value, which grows with every change.
//
// The lines about `shapes_only` are for tg::compile, whose tape has no values yet. Skip them at
// first.
#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/parameter.hpp>

namespace tapegrad {

Sources::Read& Parameter::read() const {
  Recording& tape = current_tape();
  peek(tape.outer);
  Sources::Read* latest = tape.sources.latest(state_.get());
  const bool is_pending = latest && latest->assigned != no_index;  // shapes only
  if (latest && latest->version == state_->version && !is_pending) return *latest;
  const Var leaf = is_pending ? as_stored(tape.at(latest->assigned), dtype())
                              : Var(tape.append_parameter(*state_));
  return tape.sources.add(state_, leaf.named(name()).index());
}

Var Parameter::read_before(Var y) const {
  Recording& tape = current_tape();
  const Sources::Read* latest = tape.sources.latest(state_.get());
  if (!latest) return *this;
  if (latest->earlier == no_index) return tape.at(latest->node);  // it was read only once
  const Index result = tape.index_of(y);
  const Index seen = tape.sources.seen_by(result, state_.get(), tape.nodes.data());
  return tape.at(seen == no_index ? latest->node : seen);
}

void Parameter::set(const Tensor& value) const {
  require_assignable(value.shape(), detail::innermost);
  state_->store(view_of(value), value.dtype());
}

void Parameter::assign(Arg value) const {
  Recording& tape = current_tape();
  const Index node = tape.index_of(value);
  require_assignable(tape.nodes[node].shape(), tape.outer);
  tape.note_read(no_index);
  if (!tape.shapes_only) return state_->store_result(tape.nodes[node].value(), tape.dtype);
  Sources::Read* latest = tape.sources.latest(state_.get());
  (latest ? *latest : read()).assigned = node;  // the plan will store it
}

// A compiled function cannot see what goes on outside its own tape. So it is told of a value that
// is read there, and a change that is made there is refused.
const ParameterState& Parameter::peek(Recording* tape) const {
  for (; tape; tape = tape->outer) {
    if (tape->shapes_only) tape->sources.peek(*state_);
  }
  return *state_;
}

void Parameter::require_assignable(const Shape& given, const Recording* outside) const {
  if (given != shape()) {
    fail("parameter{}{} has shape {} and cannot take a value of shape {}",
         name().empty() ? "" : " ", name(), shape(), given);
  }
  if (!is_compiling(outside)) return;
  fail(
      "a parameter that is changed by Parameter::set, another tape or another plan inside a "
      "compiled function would not be replayed; use assign, and call inner functions with Vars");
}

}  // namespace tapegrad
