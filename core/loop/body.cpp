#include <algorithm>
#include <list>
#include <mutex>
#include <unordered_map>

#include <tapegrad/core/loop/loop.hpp>

namespace tapegrad::loop {

ByKind<Var> Body::record_step(const ByKind<Var>& inputs) const {
  Recording& tape = current_tape();
  tape.sources.held.append_range(held);
  Vars values = inputs.joined();
  std::vector<Arg> operands;
  for (const Instruction& each : form.instructions) {
    operands.clear();
    for (const Index input : each.inputs) operands.emplace_back(values[input]);
    values.push_back(each.op == &literal_op
                         ? Var(tape.append_number(literal_op, each.settings.as<double>()))
                         : record(*each.op, operands, each.shape, each.settings));
  }
  const auto picked = [&](const std::vector<Index>& numbers) {
    Vars results;
    for (const Index number : numbers) results.push_back(values[number]);
    return results;
  };
  return {picked(form.results.states), picked(form.results.items), picked(form.results.rest)};
}

Body::Form extract(ByKind<Var>& inputs, const ByKind<Var>& results) {
  Recording& tape = current_tape();
  const Vars given = inputs.joined(), wanted = results.joined();
  const auto end = static_cast<Index>(tape.nodes.size());
  Index first = end;
  for (const Var x : given) first = std::min(first, x.index());
  enum Role : std::uint8_t { fixed, varies, is_needed, is_given };
  std::vector<Role> roles(end - first, fixed);
  const auto role = [&](Index node) { return node < first ? fixed : roles[node - first]; };
  std::unordered_map<Index, Index> numbers;
  for (const Var x : given)
    roles[x.index() - first] = is_given, numbers.emplace(x.index(), numbers.size());
  for (Index i = first; i < end; ++i) {
    if (role(i) == fixed && std::ranges::any_of(tape.nodes[i].inputs(), role))
      roles[i - first] = varies;
  }

  std::vector<Index> copied;
  const auto need = [&](Index node) {
    if (role(node) == varies) roles[node - first] = is_needed;
    if (role(node) != fixed || numbers.contains(node)) return;
    const bool is_literal = tape.nodes[node].op == &literal_op;
    numbers.emplace(node, given.size() + inputs.rest.size());
    is_literal ? copied.push_back(node) : inputs.rest.push_back(tape.at(node));
  };
  for (const Var y : wanted) need(y.index());
  for (Index i = end; i-- > first;) {
    if (role(i) == is_needed) std::ranges::for_each(tape.nodes[i].inputs(), need);
  }
  for (Index i = first; i < end; ++i) {
    if (role(i) == is_needed) copied.push_back(i);
  }

  Body::Form form;
  for (const Index i : copied) {
    const Node& node = tape.nodes[i];
    numbers[i] = static_cast<Index>(given.size() + inputs.rest.size() + form.instructions.size());
    auto& copy = form.instructions.emplace_back(
        Body::Instruction{node.op, node.shape(), node.settings(), {}});
    if (node.op == &literal_op)
      copy.settings =
          tape.dtype == f32 && !tape.shapes_only ? double{node.number_f32} : node.number;
    for (const Index input : node.inputs()) copy.inputs.push_back(numbers[input]);
  }
  const auto each = [](const Vars& all, auto of) {
    std::vector<decltype(of(Var()))> mapped(all.size());
    std::ranges::transform(all, mapped.begin(), of);
    return mapped;
  };
  const auto shape = [](Var x) { return x.shape(); };
  const auto number = [&](Var y) { return numbers[y.index()]; };
  form.inputs = {each(inputs.states, shape), each(inputs.items, shape), each(inputs.rest, shape)};
  form.results = {each(results.states, number), each(results.items, number),
                  each(results.rest, number)};
  return form;
}

const Body& intern(Body::Form form) {
  static std::mutex mutex;
  static std::list<std::shared_ptr<Body>> bodies;  // the latest first
  const std::lock_guard lock(mutex);
  auto found = std::ranges::find_if(bodies, [&](const auto& body) { return body->form == form; });
  if (found == bodies.end()) {
    const auto body = std::make_shared<Body>();
    body->form = std::move(form);
    for (const Body::Instruction& each : body->form.instructions) {
      if (each.op != &loop_op) continue;
      const auto is_inner = [&](auto& old) { return old.get() == each.settings.as<Loop>().body; };
      body->held.push_back(*std::ranges::find_if(bodies, is_inner));
    }
    // Some are kept for the next eager tape, though nothing uses them now.
    bodies.remove_if(
        [idle = 0](const auto& old) mutable { return old.use_count() == 1 && ++idle > 16; });
    found = bodies.insert(bodies.begin(), body);
  }
  bodies.splice(bodies.begin(), bodies, found);
  current_tape().sources.held.push_back(*found);
  return **found;
}

}  // namespace tapegrad::loop
