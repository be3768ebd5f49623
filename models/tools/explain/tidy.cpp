#include <algorithm>

#include <fmt/ranges.h>

#include <tapegrad/models/tools/explain/tidy.hpp>
#include <tapegrad/ops/piecewise.hpp>
#include <tapegrad/ops/relu.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad::explaining {

void Terms::add(Var node, const Maths& name) {
  const bool named = !name.text.empty(), is_leaf = node.input_count() == 0;
  Var term = named && is_leaf ? node : terms_.contains(node.index()) ? of(node) : tidy(node);
  if (named && !is_leaf && (is_named(term) || term.input_count() == 0)) term = alias(term, name);
  if (named) names[term.index()] = name;
  terms_[node.index()] = term;
}

Var Terms::alias(Var term, const Maths& name) {
  const Var same = record(reshape_op, {term}, term.shape());
  names[same.index()] = name;
  return same;
}

std::vector<Var> Terms::operands(Var term) const {
  const Op& op = term.op();
  std::vector<Var> shown;
  for (std::size_t i = op.forward ? 1 : 0; i < term.input_count(); ++i)
    shown.push_back(op.kind == Kind::elementwise ? unstretched(term.input(i)) : term.input(i));
  return shown;
}

Var Terms::tidy(Var node) {
  const Op* op = &node.op();
  const Shape shape = node.shape();
  if (op == &number_op || op == &literal_op) return number(node.item());
  if (node.input_count() == 0) return node;
  std::vector<Var> x(node.input_count());
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = of(node.input(i));

  if (op->kind == Kind::elementwise) {  // stretching is put off until some op needs it
    for (Var& input : x) input = unstretched(input);
    return stretched(op->kernels.scalars_f64 ? apply(op, x) : make(op, x, {}, node.settings()),
                     shape);
  }
  if (op == &broadcast_op) return stretched(x[0], shape);
  const bool combines_nothing = op->kind == Kind::reduction && x.size() == 1 &&
                                op->kernels.is_view && x[0].size() == shape.size();
  if (op == &reshape_op || combines_nothing) return reshaped(x[0], shape);
  if (op == &transpose_op && is(x[0], op)) return x[0].input(0);
  if (op == &transpose_op && is_number(unstretched(x[0]))) return reshaped(x[0], shape);
  for (std::size_t i = 0; i < 2 && op->kind == Kind::matmul; ++i) {
    if (x[i].size() == 1 && equals(unstretched(x[i]), 1)) return x[1 - i];
  }
  return make(op, x, shape, node.settings());
}

Var Terms::number(double value) {
  const auto [entry, is_new] = known_.try_emplace(fmt::format("{}", value));
  if (is_new) entry->second = value;
  return entry->second;
}

bool Terms::is_comparison(Var term) const {
  return is(term, binary<Less>) || is(term, binary<LessEqual>) || is(term, binary<Equal>);
}

Var Terms::stretched(Var term, const Shape& shape) {
  return term.shape() == shape ? term : make(&broadcast_op, {unstretched(term)}, shape);
}

Var Terms::reshaped(Var term, const Shape& shape) {
  if (term.shape() == shape) return term;
  if (unstretched(term).shape().rank() == 0) return stretched(unstretched(term), shape);
  const bool turns_vector =
      is(term, &transpose_op) && (term.shape().cols() == 1 || term.shape().aligned(2) == 1);
  if (is(term, &reshape_op) || turns_vector) return reshaped(term.input(0), shape);
  return make(&reshape_op, {term}, shape);
}

// The result may lack axes along which it is constant.
Var Terms::apply(const Op* op, const std::vector<Var>& x) {
  if (std::ranges::all_of(x, [&](Var input) { return is_number(input); }))
    return number(make(op, x).item());
  if (op == unary<Negate>) return negated(x[0]);
  if (op == binary<Add>) return sum_of(x[0], x[1]);
  if (op == binary<Multiply>) return product_of(x[0], x[1]);
  if (op == binary<Subtract> && equals(x[1], 0)) return x[0];
  if (op == binary<Subtract> && equals(x[0], 0)) return negated(x[1]);
  if ((op == binary<Divide> || op == binary<Pow>) && equals(x[1], 1)) return x[0];
  // Masks are joined as 0 < a + b, which is true if a is.
  if (op == binary<Less> && equals(x[0], 0) && is(x[1], binary<Add>) &&
      equals(operands(x[1])[0], 1) && is_comparison(operands(x[1])[1]))
    return number(1);
  const bool chooses = op == &Elementwise<Where, Arg, Arg, Arg>::op;
  if (chooses && is_number(x[0])) return x[equals(x[0], 0) ? 2 : 1];
  // The rule of relu(z) is where(relu(z) <= 0, 0, g).
  if (chooses && equals(x[1], 0) && is(x[0], binary<LessEqual>) && equals(operands(x[0])[1], 0)) {
    if (const Var y = operands(x[0])[0]; &y.op() == unary<Relu>)
      return product_of(x[2], make(unary<Step>, {y.input(0)}));
  }
  if (op == &Elementwise<Fma, Arg, Arg, Arg>::op)
    return apply(binary<Add>, {apply(binary<Multiply>, {x[0], x[1]}), x[2]});
  return make(op, x);
}

Var Terms::negated(Var a) {
  if (is_number(a)) return number(-a.item());
  return is(a, unary<Negate>) ? operands(a)[0] : make(unary<Negate>, {a});
}

Var Terms::sum_of(Var a, Var b) {
  if (equals(a, 0)) return b;
  if (equals(b, 0)) return a;
  if (a.index() == b.index()) return product_of(number(2), a);
  if (is(b, unary<Negate>) || (is_number(b) && b.item() < 0))
    return make(binary<Subtract>, {a, negated(b)});
  if (is(a, unary<Negate>)) return make(binary<Subtract>, {b, negated(a)});
  return make(binary<Add>, {a, b});
}

// The sign comes first, then one number, then the rest.
Var Terms::product_of(Var a, Var b) {
  if (is_number(b)) std::swap(a, b);
  if (is_number(b)) return number(a.item() * b.item());
  if (equals(a, 1)) return b;
  if (equals(a, 0) && is_comparison(b)) return a;
  if (is(a, unary<Negate>) || (is_number(a) && a.item() < 0))
    return negated(product_of(negated(a), b));
  if (is(b, unary<Negate>)) return negated(product_of(a, negated(b)));
  if (is(b, binary<Multiply>) && is_number(operands(b)[0])) {
    const Var factor = operands(b)[0], rest = operands(b)[1];
    if (is_number(a)) return product_of(product_of(a, factor), rest);
    return product_of(factor, make(binary<Multiply>, {a, rest}));
  }
  if (is(a, binary<Divide>) && equals(operands(a)[0], 1))
    return make(binary<Divide>, {b, operands(a)[1]});
  return make(binary<Multiply>, {a, b});
}

Var Terms::make(const Op* op, const std::vector<Var>& x, const Shape& shape,
                const Settings& settings) {
  std::string key = fmt::format("{} {} {}", fmt::ptr(op), shape, fmt::join(settings.words, " "));
  for (const Var input : x) key += fmt::format(" {}", input.index());
  Var& term = known_[key];
  if (term.is_recorded()) return term;
  term = record(*op, std::vector<Arg>(x.begin(), x.end()), shape, settings);
  if (!gathers_steps(term) && std::ranges::any_of(x, [&](Var input) { return is_of_step(input); }))
    of_step_.insert(term.index());
  return term;
}

}  // namespace tapegrad::explaining
