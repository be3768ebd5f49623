#include <tapegrad/core/backward/adjoints.hpp>
#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/core/loop/runner.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad::loop {
namespace {

Var reverse_loop(Op::Parts parts, FunctionRef<bool(Var)> is_needed);

constexpr Op part_op{.name = "result",
                     .kind = Kind::layout,
                     .vjp = no_gradient,  // all parts are joined
                     .kernels = {.is_view = pass_through.is_view, .algebra = Algebra::part},
                     .join = reverse_loop};

Var record_loop(const Loop& loop, const Vars& inputs) {
  std::vector<Loop::Result> results;
  const std::vector<Arg> all(inputs.begin(), inputs.end());
  return record(loop_op, all, {loop.lay_out(results)}, loop);
}

Vars parts_of(Var node) {
  std::vector<Loop::Result> results;
  node.settings().as<Loop>().lay_out(results);
  Vars parts;
  for (const Loop::Result& each : results) {
    const Part part{static_cast<Index>(each.offset), static_cast<Index>(parts.size())};
    parts.push_back(record(part_op, {node}, each.shape, part));
  }
  return parts;
}

// Its inputs are some results and then their seeds. A sweep from it starts at all those results.
constexpr Op seeds_op{"seeds",
                      Kind::opaque,
                      [](std::size_t k, Var, Var y) {
                        return 2 * k < y.input_count() ? y.input(k + y.input_count() / 2) : Var{};
                      },
                      {.prepare = [](Call& call, Dtype) { call.kernel = [](const Call&) {}; }}};

// Which of a body's values the results that have gradients depend on, over any number of steps.
std::vector<bool> values_that_matter(const Body::Form& form, const Vars& gradients) {
  const std::size_t inputs = form.inputs.joined().size();
  const std::vector<Index> results = form.results.joined();
  std::vector<Index> waiting;
  // The gradients are those of each result, and then of each state's history.
  for (Index r = 0; r < gradients.size(); ++r) {
    if (gradients[r].is_recorded())
      waiting.push_back(r < results.size() ? results[r] : r - static_cast<Index>(results.size()));
  }
  std::vector<bool> matters(inputs + form.instructions.size());
  while (!waiting.empty()) {
    const Index value = waiting.back();
    waiting.pop_back();
    if (matters[value]) continue;
    matters[value] = true;
    if (value < form.inputs.states.size()) waiting.push_back(results[value]);
    if (value >= inputs) waiting.append_range(form.instructions[value - inputs].inputs);
  }
  return matters;
}

// Each step takes its states from the history, does its work again, and sweeps back through it.
// The adjoints of the states are the states of this loop.
Var reverse_loop(Op::Parts parts, FunctionRef<bool(Var)> is_needed) {
  const Var node = parts[0].first.input(0);
  Loop forward = node.settings().as<Loop>();
  const Body::Form& form = forward.body->form;
  const std::size_t states = form.inputs.states.size(), items = form.inputs.items.size();
  const std::size_t stacks = form.results.items.size(), results = form.results.joined().size();
  Vars inputs(node.input_count()), gradients(results + states);
  for (std::size_t k = 0; k < inputs.size(); ++k) inputs[k] = node.input(k);
  for (const auto& [part, g] : parts) {
    Var& sum = gradients[part.settings().as<Part>().number];
    sum = sum.is_recorded() ? sum + g : g;
  }
  const std::vector<bool> matters = values_that_matter(form, gradients);
  const bool has_history = std::exchange(forward.keeps_history, true) || states == 0;
  const Vars outputs = parts_of(has_history ? node : record_loop(forward, inputs));

  // The step is recorded once, on the first item of each sequence.
  const InBody in_body;
  ByKind<Var> whole, given, of_step;
  const auto item = [&](Var sequence, const Shape& shape) {
    whole.items.push_back(sequence);
    return given.items.emplace_back(record(part_op, {sequence}, shape, Part{}));
  };
  for (std::size_t j = 0; j < states; ++j)
    of_step.states.push_back(item(outputs[results + j], form.inputs.states[j]));
  for (std::size_t j = 0; j < items; ++j)
    of_step.items.push_back(item(inputs[states + j], form.inputs.items[j]));
  for (std::size_t k = states + items; k < inputs.size(); ++k)
    of_step.rest.push_back(identity(inputs[k]));
  const Vars x = of_step.joined();
  Vars y = forward.body->record_step(of_step).joined();
  y.append_range(of_step.states);

  std::vector<Arg> seeded, seeds;
  Vars wrt;
  std::vector<std::size_t> wrt_inputs;
  for (std::size_t r = 0; r < y.size(); ++r) {
    Var g = gradients[r];
    if (r < states && (matters[r] || g.is_recorded())) {
      whole.states.push_back(g.is_recorded() ? g : broadcast_to(0, y[r].shape()));
      g = given.states.emplace_back(identity(whole.states.back()));
      wrt_inputs.push_back(r);
    } else if (g.is_recorded() && (r < states + stacks || r >= results)) {
      g = item(g, y[r].shape());
    }
    if (g.is_recorded()) seeded.emplace_back(y[r]), seeds.emplace_back(g);
  }
  for (std::size_t k = states; k < inputs.size(); ++k) {
    if (matters[k] && is_needed(inputs[k])) wrt_inputs.push_back(k);
  }
  for (const std::size_t k : wrt_inputs) wrt.push_back(x[k]);
  seeded.append_range(seeds);
  Vars adjoints(wrt.size());
  const Var all = record(seeds_op, seeded, {});
  sweep(all, seed_of_one(all), wrt, adjoints, current_tape().wants_values_only);
  if (in_body.has_read()) {
    fail(
        "an op in the step of a scan or iterate has a rule that reads a value, which would be that "
        "of one step only; choose with where(condition, a, b) in the rule, or use a plain loop");
  }

  ByKind<Var> passed;
  std::vector<Index> gradient_of(inputs.size(), no_index);
  for (Index i = 0, count = 0; i < wrt.size(); ++i) {
    const std::size_t k = wrt_inputs[i];
    if (k >= states && is_unconnected(adjoints[i])) continue;
    (k < states           ? passed.states
     : k < states + items ? passed.items
                          : passed.rest)
        .push_back(adjoints[i]);
    gradient_of[k] = count++;
  }
  Body::Form reverse = extract(given, passed);
  reverse.gradient_of = gradient_of;
  whole.rest = given.rest;
  if (passed.joined().empty()) return node;  // which says that there is no gradient
  const Var reversed = record_loop(
      {&intern(std::move(reverse)), forward.steps, !forward.is_reversed}, whole.joined());
  parts_of(reversed);
  return reversed;
}

// Here g is the whole reverse loop, and its results follow it on the tape.
Var gradient_from_reverse_loop(std::size_t k, Var g, Var y) {
  if (g.index() == y.index()) return {};
  const Index number = g.settings().as<Loop>().body->form.gradient_of[k];
  return number == no_index ? Var{} : current_tape().at(g.index() + 1 + number);
}

}  // namespace

constinit const Op loop_op{
    "loop", Kind::opaque, gradient_from_reverse_loop, {.prepare = prepare_loop}};

std::size_t Loop::lay_out(std::vector<Result>& results) const {
  const Body::Form& form = body->form;
  results.clear();
  std::size_t size = 0;
  const auto add = [&](const Shape& of_step, bool is_stacked) {
    Shape shape = of_step;
    if (is_stacked && of_step.rank() == Shape::max_rank) {  // only a history can have such steps
      shape = of_step.with(0, steps * of_step[0]);
    } else if (is_stacked) {
      shape = {steps};
      for (std::size_t axis = 0; axis < of_step.rank(); ++axis) shape.push_back(of_step[axis]);
    }
    results.push_back({shape, of_step, size});
    size += storage_bytes(shape, f32) / sizeof(float);
  };
  for (const Shape& shape : form.inputs.states) add(shape, false);
  for (const Index item : form.results.items) add(form.shape_of(item), true);
  for (const Index term : form.results.rest) add(form.shape_of(term), false);
  for (const Shape& shape : form.inputs.states) {
    if (keeps_history) add(shape, true);
  }
  return size;
}

Vars Loop::run(const ByKind<Var>& inputs) const {
  return parts_of(record_loop(*this, inputs.joined()));
}

}  // namespace tapegrad::loop
