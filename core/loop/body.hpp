// One step of a loop, copied from a tape so that it can be run or recorded again.
#pragma once

#include <tapegrad/core/support/per_thread.hpp>
#include <tapegrad/core/tape.hpp>

namespace tapegrad::loop {

using Vars = std::vector<Var>;

// A step has three kinds of inputs and three of results. Differentiation turns each kind of input
// into the kind of result beside it, and the other way round:
//
//   inputs                              results
//   states, from the step before        states, for the next step
//   items, one of each sequence         items, which are stacked
//   fixed, the same in every step       terms, which are summed
template <class T>
struct ByKind {
  std::vector<T> states{}, items{}, rest{};

  std::vector<T> joined() const {
    std::vector<T> all = states;
    all.append_range(items);
    all.append_range(rest);
    return all;
  }
  bool operator==(const ByKind&) const = default;
};

class Runner;

struct Body {
  // Values are numbered: first the inputs, and then the result of each instruction.
  struct Instruction {
    const Op* op;
    Shape shape;
    Settings settings;  // of a literal, its number
    std::vector<Index> inputs;
    bool operator==(const Instruction&) const = default;
  };
  struct Form {
    ByKind<Shape> inputs;
    std::vector<Instruction> instructions;
    ByKind<Index> results;
    // For the body of a gradient: the loop's result that belongs to each input of the original.
    std::vector<Index> gradient_of{};

    bool operator==(const Form&) const = default;
    const Shape& shape_of(std::size_t value) const {
      for (const auto* kind : {&inputs.states, &inputs.items, &inputs.rest}) {
        if (value < kind->size()) return (*kind)[value];
        value -= kind->size();
      }
      return instructions[value].shape;
    }
  } form;
  std::vector<std::shared_ptr<const void>> held{};              // the bodies of inner loops
  std::array<PerThread<std::shared_ptr<Runner>>, 2> runners{};  // by precision

  // Records the step on the current tape.
  ByKind<Var> record_step(const ByKind<Var>& inputs) const;
};

// While it lives, a body is being recorded, so the library's own rules look at no values.
class InBody {
 public:
  InBody() : outer_(std::exchange(tape_.dependence, {.is_in_body = true})) {}
  InBody(const InBody&) = delete;
  ~InBody() {
    const auto [is_in_body, read, variable] = tape_.dependence;
    tape_.dependence = {outer_.is_in_body, std::max(read, outer_.latest_read),
                        std::min(variable, outer_.earliest_variable)};
  }
  // Whether the body has looked at a value of its own, or assigned to a parameter.
  bool has_read() const { return tape_.dependence.latest_read >= start; }
  // Whether it has differentiated by something from outside, which earlier steps also depend on.
  bool has_swept_outside() const { return tape_.dependence.earliest_variable < start; }
  const std::size_t start = current_tape().nodes.size();

 private:
  Recording& tape_ = current_tape();
  const Recording::Dependence outer_;
};

// The part of the current tape that leads from the states and items to the results. Whatever else
// it uses is appended to inputs.rest, so it is computed once and not in every step.
Body::Form extract(ByKind<Var>& inputs, const ByKind<Var>& results);

// Equal forms share one body, and so one plan. The current tape keeps it alive.
const Body& intern(Body::Form form);

}  // namespace tapegrad::loop
