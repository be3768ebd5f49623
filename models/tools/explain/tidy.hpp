// Records each node again, in the form that a person would write. The new nodes, called terms, are
// on the same tape and have values of their own, so they can be compared with the originals.
#pragma once

#include <map>

#include <tapegrad/models/tools/explain/explain.hpp>
#include <tapegrad/ops/power.hpp>

namespace tapegrad::explaining {

using Maths = Explanation::Maths;

template <class F>
inline const Op* const unary = &Elementwise<F, Arg>::op;
template <class F>
inline const Op* const binary = &Elementwise<F, Arg, Arg>::op;

class Terms {
 public:
  // Nodes are added in the order of the tape. Equal expressions become one term.
  void add(Var node, const Maths& name);
  Var of(Var node) const { return terms_.at(node.index()); }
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

  std::vector<Var> terms_;
  std::map<std::string, Var> known_;
};

}  // namespace tapegrad::explaining
