// Records each node again, in the form that a person would write. The new nodes, called terms, are
// on the same tape and have values of their own, so they can be compared with the originals.
#pragma once

#include <map>
#include <set>

#include <tapegrad/models/tools/explain/explain.hpp>
#include <tapegrad/ops/power.hpp>

namespace tapegrad::explaining {

using Maths = Explanation::Maths;

template <class F>
inline const Op* const unary = &Elementwise<F, Arg>::op;
template <class F>
inline const Op* const binary = &Elementwise<F, Arg, Arg>::op;

// The name of a value at a step: h[t].
Maths at_step(const Maths& name, const std::string& step);

class Terms {
 public:
  // Nodes are added in the order of the tape. Equal expressions become one term.
  void add(Var node, const Maths& name);
  Var of(Var node) const { return terms_.contains(node.index()) ? terms_.at(node.index()) : node; }
  // Writes out one step of a loop, for any t. It asks for the name of a node, or for a new one.
  using Namer = FunctionRef<Maths(std::optional<Index> node, const char* stem)>;
  void add_loop(Var node, Namer name_of);
  bool is_of_step(Var term) const { return of_step_.contains(term.index()); }
  static bool gathers_steps(Var term);  // stack_t, last_t or sum_t of its first operand
  // How a step's inputs are written. Unlike names, they have no line.
  std::map<std::uint32_t, Maths> labels;
  // A new term with the same value, for a second name.
  Var alias(Var term, const Maths& name);

  // By index. No rule looks inside a term that has a name.
  std::map<std::uint32_t, Maths> names;
  bool is_named(Var term) const { return names.contains(term.index()); }
  bool is(Var term, const Op* op) const { return &term.op() == op && !is_named(term); }
  bool is_number(Var term) const { return is(term, &number_op); }
  bool equals(Var term, double value) const { return is_number(term) && term.item() == value; }
  Var unstretched(Var term) const { return is(term, &broadcast_op) ? term.input(0) : term; }
  // The inputs that a formula shows.
  std::vector<Var> operands(Var term) const;

 private:
  Var tidy(Var node);
  Var number(double value);
  bool is_comparison(Var term) const;
  Var stretched(Var term, const Shape& shape);
  Var reshaped(Var term, const Shape& shape);
  Var apply(const Op* op, const std::vector<Var>& x);
  Var negated(Var a);
  Var sum_of(Var a, Var b);
  Var product_of(Var a, Var b);
  Var make(const Op* op, const std::vector<Var>& x, const Shape& shape = {},
           const Settings& settings = {});

  std::map<Index, Var> terms_, items_;  // by node; and of a sequence, its item t
  std::set<Index> of_step_;
  std::map<std::string, Var> known_;
};

}  // namespace tapegrad::explaining
