#include <algorithm>
#include <bit>

#include <tapegrad/core/recording/sources.hpp>

namespace tapegrad {

Sources::Read& Sources::add(const std::shared_ptr<ParameterState>& parameter, Index node) {
  const auto position = static_cast<Index>(reads.size());
  if (4 * reads.size() >= table_.size()) {
    table_.assign(2 * table_.size(), no_index);
    for (Index i = 0; i < position; ++i) slot(reads[i].parameter.get()) = i;
  }
  Index& entry = slot(parameter.get());
  Read& read = reads.emplace_back();
  read.parameter = parameter;
  read.version = parameter->version;
  read.node = node;
  read.earlier = std::exchange(entry, position);
  return read;
}

Index Sources::seen_by(Index y, const ParameterState* parameter, const Node* nodes) {
  if (!walk_ || walk_->y != y) walk_.emplace(Walk{y}).waiting.push(y);
  auto& [from, waiting, seen] = *walk_;
  while (!seen.contains(parameter)) {
    if (waiting.empty()) return no_index;
    const Index node = waiting.top();
    while (!waiting.empty() && waiting.top() == node) waiting.pop();
    const auto read = std::ranges::lower_bound(reads, node, {}, &Read::node);
    if (read != reads.end() && read->node == node) {
      seen.emplace(read->parameter.get(), node);
    } else {
      for (const Index input : nodes[node].inputs()) waiting.push(input);
    }
  }
  return seen[parameter];
}

void Sources::clear() {
  table_.assign(std::bit_ceil(std::max<std::size_t>(64, 4 * reads.size())), no_index);
  reads.clear();
  tensors.clear();
  peeked.clear();
  held.clear();
  walk_.reset();
}

void Sources::peek(const ParameterState& parameter) {
  const Read* read = latest(&parameter);
  if (read && (read->assigned != no_index || read->earlier != no_index)) {
    fail(
        "parameter '{}' has no new value yet, while the compiled function that assigns to it is "
        "being recorded: use it as a Var, with where for branches, or read it after the call",
        parameter.name);
  }
  if (!parameter.frozen) peeked.push_back(&parameter);
}

}  // namespace tapegrad
