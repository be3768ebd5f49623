// A loop is explained by recording its body once more, on inputs that stand for any step t. The
// reverse loop does its step again on the same inputs, so that part comes out as the same terms.
#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/models/tools/explain/tidy.hpp>

namespace tapegrad::explaining {
namespace {

constexpr Op item_op{"item", Kind::layout, no_gradient, pass_through};

// As in a composed op, the first input only lends its value.
constexpr Op over_steps(const char* name) {
  return {name, Kind::opaque, no_gradient, pass_through,
          [](std::span<const Arg> inputs, const Settings&) -> Var { return inputs[0]; }};
}
constexpr Op last_op = over_steps("last_t"), stack_op = over_steps("stack_t"),
             total_op = over_steps("sum_t");

}  // namespace

Maths at_step(const Maths& name, const std::string& step) {
  return {fmt::format("{}[{}]", name.text, step), fmt::format("{{{}}}^{{({})}}", name.latex, step)};
}

bool Terms::gathers_steps(Var term) {
  return &term.op() == &last_op || &term.op() == &stack_op || &term.op() == &total_op;
}

void Terms::add_loop(Var node, Namer name_of) {
  Recording& tape = current_tape();
  const auto repeated = node.settings().as<loop::Loop>();
  const loop::Body::Form& form = repeated.body->form;
  const bool is_reversed = repeated.is_reversed;
  const auto states = static_cast<Index>(form.inputs.states.size());
  const auto results = static_cast<Index>(form.results.joined().size());
  const Index first_result = node.index() + 1;
  const auto labelled = [&](Var term, const Shape& shape, const Maths& label) {
    const Var item = record(item_op, {term}, shape);
    labels[item.index()] = label;
    of_step_.insert(item.index());
    return item;
  };

  loop::ByKind<Var> inputs;
  std::vector<Maths> state_names;
  std::size_t k = 0;
  for (Index j = 0; j < states; ++j) {
    const bool stacks = !is_reversed && form.results.items == form.results.states;
    const Maths& name = state_names.emplace_back(
        name_of(first_result + j + (stacks ? states : 0), is_reversed ? "e" : "s"));
    const Var first = alias(of(node.input(k++)), at_step(name, is_reversed ? "T" : "0"));
    inputs.states.push_back(
        labelled(first, first.shape(), at_step(name, is_reversed ? "t" : "t-1")));
    if (repeated.keeps_history) items_[first_result + results + j] = inputs.states.back();
  }
  for (const Shape& shape : form.inputs.items) {
    const Var input = node.input(k++);
    const bool is_result = input.op().kernels.algebra == Algebra::part;  // which may be read twice
    const Index given =
        is_result ? input.input(0).index() + 1 + input.settings().as<Part>().number : input.index();
    if (!items_.contains(given)) {
      Var sequence = of(input);
      if (!is_named(sequence)) sequence = alias(sequence, name_of({}, is_reversed ? "g" : "a"));
      items_[given] = labelled(sequence, shape, at_step(names.at(sequence.index()), "t"));
    }
    inputs.items.push_back(items_[given]);
  }
  while (k < node.input_count()) inputs.rest.push_back(of(node.input(k++)));

  const auto start = static_cast<Index>(tape.nodes.size());
  std::vector<Var> step = repeated.body->record_step(inputs).joined();
  for (Index i = start, end = static_cast<Index>(tape.nodes.size()); i < end; ++i)
    add(tape.at(i), {});
  for (Var& result : step) result = of(result);
  for (Index j = 0; j < states; ++j) {
    const Var own = step[j];
    const Maths name = at_step(state_names[j], is_reversed ? "t-1" : "t");
    const bool is_free = !is_named(own) && is_of_step(own) && !labels.contains(own.index());
    is_free ? void(names[own.index()] = name) : void(step[j] = alias(own, name));
  }
  // Each result needs the line of every state.
  for (Index r = 0; r < results; ++r) {
    const Var result = tape.at(first_result + r);
    std::vector<Var> x{result, step[r]};
    x.insert(x.end(), step.begin(), step.begin() + states);
    const Op& op = r < states                               ? last_op
                   : r < states + form.results.items.size() ? stack_op
                                                            : total_op;
    terms_[result.index()] = make(&op, x, result.shape());
  }
}

}  // namespace tapegrad::explaining
