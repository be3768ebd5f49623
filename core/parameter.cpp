#include <algorithm>
#include <bit>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/parameter.hpp>

namespace tapegrad {
namespace {

void round_to_f32(const Call& call) {
  for (std::size_t i = 0, size = call.out.shape.rows() * call.out.stride; i < size; ++i)
    call.out.as<double>()[i] = static_cast<float>(call.in[0].as<double>()[i]);
}

// What a float32 parameter holds once a float64 tape has assigned to it.
constexpr Op to_f32_op{"to_f32",
                       Kind::layout,
                       [](std::size_t, Var, Var) { return Var{}; },
                       {.prepare = [](Call& call, Dtype) { call.kernel = round_to_f32; }}};

void require_no_compiled_function(const Recording* tape) {
  while (tape && !tape->shapes_only) tape = tape->outer;
  if (!tape) return;
  fail(
      "a parameter that is changed by Parameter::set, another tape or another plan inside a "
      "compiled function would not be replayed; use assign, and call inner functions with Vars");
}

}  // namespace

Sources::Read& Sources::add(const std::shared_ptr<ParameterState>& parameter, std::uint64_t version,
                            std::uint32_t node) {
  const auto position = static_cast<std::uint32_t>(reads.size());
  if (4 * reads.size() >= table_.size()) {
    table_.assign(2 * table_.size(), none);
    for (std::uint32_t i = 0; i < position; ++i) slot(reads[i].parameter.get()) = i;
  }
  std::uint32_t& entry = slot(parameter.get());
  Read& read = reads.emplace_back();
  read.parameter = parameter;
  read.version = version;
  read.node = node;
  read.earlier = std::exchange(entry, position);
  return read;
}

std::uint32_t Sources::seen_by(std::uint32_t y, const ParameterState* parameter,
                               const Node* nodes) {
  if (!walk_ || walk_->y != y) walk_.emplace(Walk{y}).waiting.push(y);
  auto& [from, waiting, seen] = *walk_;
  while (!seen.contains(parameter)) {
    if (waiting.empty()) return none;
    const std::uint32_t node = waiting.top();
    while (!waiting.empty() && waiting.top() == node) waiting.pop();
    const auto read = std::ranges::lower_bound(reads, node, {}, &Read::node);
    if (read != reads.end() && read->node == node) {
      seen.emplace(read->parameter.get(), node);
    } else {
      for (const std::uint32_t input : nodes[node].inputs()) waiting.push(input);
    }
  }
  return seen[parameter];
}

void Sources::clear() {
  table_.assign(std::bit_ceil(std::max<std::size_t>(64, 4 * reads.size())), none);
  reads.clear();
  tensors.clear();
  peeked.clear();
  walk_.reset();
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

inline void Parameter::require_shape(const Shape& given) const {
  if (given == shape()) return;
  fail("parameter{}{} has shape {} and cannot take a value of shape {}", name().empty() ? "" : " ",
       name(), shape(), given);
}

void Parameter::set(const Tensor& value) const {
  require_shape(value.shape());
  require_no_compiled_function(detail::innermost);
  copy_values(state_->view, dtype(), view_of(value), value.dtype());
  ++state_->version;
}

void Parameter::assign(Arg value) const {
  Recording& tape = current_tape();
  const std::uint32_t index = tape.index_of(value);
  require_shape(tape.nodes[index].shape());
  require_no_compiled_function(tape.outer);
  if (tape.shapes_only) {
    // A second assignment replaces the first. A read between them would be taken by grad for the
    // value that the loss saw.
    Sources::Read* latest = tape.sources.latest(state_.get());
    (latest ? *latest : read()).assigned = index;
    return;
  }
  copy_values(state_->view, dtype(), tape.nodes[index].value(), tape.dtype);
  ++state_->version;
}

void Parameter::peek(Recording* tape) const {
  for (; tape; tape = tape->outer) {
    if (!tape->shapes_only) continue;
    const Sources::Read* latest = tape->sources.latest(state_.get());
    if (latest && (latest->assigned != Sources::none || latest->earlier != Sources::none)) {
      fail(
          "parameter '{}' has no new value yet, while the compiled function that assigns to it is "
          "being recorded: use it as a Var, with where for branches, or read it after the call",
          name());
    }
    if (!is_frozen()) tape->sources.peeked.push_back(state_.get());
  }
}

Sources::Read& Parameter::read() const {
  Recording& tape = current_tape();
  if (tape.outer) peek(tape.outer);
  Sources::Read* latest = tape.sources.latest(state_.get());
  const bool assigned = latest && latest->assigned != Sources::none;
  if (latest && latest->version == state_->version && !assigned) return *latest;
  const auto fill = [&](const View& value) {
    copy_values(value, tape.dtype, state_->view, dtype());
  };
  const Attributes which{.start = static_cast<std::uint32_t>(tape.sources.reads.size())};
  const Op& reread = dtype() == f32 && tape.dtype == f64 ? to_f32_op : stop_gradient_op;
  const Var node = assigned ? record(reread, {tape.at(latest->assigned)}, shape())
                            : record_leaf(parameter_op, shape(), which, fill);
  return tape.sources.add(state_, state_->version, node.named(name()).index());
}

Parameter::operator Var() const {
  const std::uint32_t node = read().node;
  return current_tape().at(node);
}

Var Parameter::read_before(Var y) const {
  Recording& tape = current_tape();
  const Sources::Read* read = tape.sources.latest(state_.get());
  if (!read) return *this;
  if (read->earlier == Sources::none) return tape.at(read->node);
  const std::uint32_t result = tape.index_of(y);
  const std::uint32_t seen = tape.sources.seen_by(result, state_.get(), tape.nodes.data());
  return tape.at(seen == Sources::none ? read->node : seen);
}

}  // namespace tapegrad
