#include <tapegrad/core/parameter.hpp>
#include <tapegrad/core/structural.hpp>

namespace tapegrad {

void Sources::clear() {
  reads.clear();
  tensors.clear();
  latest_read.clear();
}

Parameter::Parameter(const Tensor& value, std::string name) {
  const std::size_t bytes = storage_bytes(value.shape(), value.dtype());
  const auto memory = detail::allocate(bytes);
  std::memset(memory.get(), 0, bytes);
  state_ = std::make_shared<ParameterState>(
      ParameterState{memory, View::of(memory.get(), value.shape(), value.dtype()), value.dtype(),
                     std::move(name)});
  copy_values(state_->view, dtype(), view_of(value), dtype());
}

void Parameter::require_shape(const Shape& given) const {
  if (given == shape()) return;
  fail("parameter{}{} has shape {} and cannot take a value of shape {}", name().empty() ? "" : " ",
       name(), shape(), given);
}

void Parameter::set(const Tensor& value) const {
  require_shape(value.shape());
  if (detail::innermost && detail::innermost->shapes_only) {
    fail("Parameter::set inside a compiled function would not be replayed; use assign");
  }
  copy_values(state_->view, dtype(), view_of(value), value.dtype());
  ++state_->version;
}

void Parameter::assign(Arg value) const {
  Recording& tape = current_tape();
  const std::uint32_t index = tape.index_of(value);
  require_shape(tape.nodes[index].shape());
  if (tape.shapes_only) {
    // A second assignment replaces the first. A read between them would be taken by grad for the
    // value that the loss saw.
    Sources& sources = tape.sources;
    const auto latest = sources.latest_read.find(state_.get());
    (latest == sources.latest_read.end() ? read() : sources.reads[latest->second]).assigned = index;
    return;
  }
  copy_values(state_->view, dtype(), tape.nodes[index].value(), tape.dtype);
  ++state_->version;
}

Sources::Read& Parameter::read() const {
  Recording& tape = current_tape();
  Sources& sources = tape.sources;
  const auto next = static_cast<std::uint32_t>(sources.reads.size());
  std::optional<std::uint32_t> earlier, assigned;
  if (const auto found = sources.latest_read.find(state_.get());
      found != sources.latest_read.end()) {
    Sources::Read& latest = sources.reads[found->second];
    if (latest.version == state_->version && !latest.assigned) return latest;
    earlier = found->second;
    assigned = latest.assigned;
  }
  const auto fill = [&](const View& value) {
    copy_values(value, tape.dtype, state_->view, dtype());
  };
  const Var node = assigned ? stop_gradient(tape.at(*assigned))
                            : record_leaf(parameter_op, shape(), {.start = next}, fill);
  sources.reads.push_back({state_, state_->version, node.named(name()).index(), earlier, {}});
  sources.latest_read[state_.get()] = next;
  return sources.reads.back();
}

Parameter::operator Var() const {
  const std::uint32_t node = read().node;
  return current_tape().at(node);
}

Var Parameter::read_before(Var y) const {
  const Recording& tape = current_tape();
  const auto latest = tape.sources.latest_read.find(state_.get());
  if (latest == tape.sources.latest_read.end()) return *this;
  const Sources::Read* read = &tape.sources.reads[latest->second];
  while (read->earlier && read->node > y.index()) read = &tape.sources.reads[*read->earlier];
  return tape.at(read->node);
}

}  // namespace tapegrad
