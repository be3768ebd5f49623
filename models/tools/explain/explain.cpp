// Decides which terms get a line of their own, under what name, and in what order.
#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include <tapegrad/core/check/provenance.hpp>
#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/core/sweep.hpp>
#include <tapegrad/models/tools/explain/notation.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace explaining {
namespace {

using Role = Explanation::Role;

// Loops stay whole, unless the numbers of every step are to be shown.
struct Onlooker : Provenance {
  explicit Onlooker(bool unrolls) : unrolls_(unrolls) {}
  bool needs_steps() const override { return unrolls_ || current_tape().dependence.is_in_body; }
  bool unrolls_;
};

class Derivation {
 public:
  Derivation(const std::function<Var()>& f, const ExplainOptions& options)
      : options_(options),
        provenance_(options.values),
        scope_(options.dtype),
        tape_(current_tape()) {
    result_ = tape_.at(tape_.index_of(f()));
    name_nodes();
    if (options.backward) differentiate();
    const auto name_for = [&](std::optional<Index> node, const char* stem) {
      return node && given_.contains(*node) ? given_[*node] : fresh(stem);
    };
    for (Index i = 0, count = size(); i < count; ++i) {
      const Op* op = tape_.nodes[i].op;
      if (op == &tensor_op && !given_.contains(i)) given_[i] = fresh("c");  // a rule's own
      op == &loop::loop_op ? terms_.add_loop(tape_.at(i), name_for)
                           : terms_.add(tape_.at(i), given_name(i));
    }
    choose_lines();
  }

  Explanation write() {
    Explanation out{.columns = options_.columns && can_transpose(), .values = options_.values};
    const auto shown = [&](const Tensor& value) {
      return out.columns && value.shape().rank() == 2 ? value.transpose() : value;
    };
    std::map<Index, std::size_t> line_of;
    for (const auto& [role, place, turn, index] : lines_) {
      const Var term = tape_.at(index);
      Writer writer{terms_, out.columns};
      Explanation::Line line{role, terms_.names.at(index)};
      line.value = shown(term.value());
      line.is_answer = turn > 0;
      if (term.input_count() > 0) line.formula = writer.formula(term);
      for (const Var used : writer.mentioned) line.uses.push_back(line_of.at(used.index()));
      if (deltas_.contains(index))
        line.meaning = derivative(name_of(result_), writer.as_one_word(deltas_[index]));
      line_of[index] = out.lines.size();
      out.lines.push_back(std::move(line));
    }
    if (!options_.optimizer) return out;

    // An optimiser's formula is claimed only where it gives exactly the new value.
    const double rate = options_.optimizer->lr;
    options_.optimizer->minimize(result_);
    for (const Parameter& parameter : options_.optimizer->parameters()) {
      const Var w = parameter.read_before(result_);
      if (parameter.is_frozen() || !wanted_.contains(w.index())) continue;
      const Maths name = name_of(w), slope = derivative(name_of(result_), name), lr = numeral(rate);
      const Tensor descended = fma(-rate, adjoints_.at(w.index()), w).value().to(parameter.dtype());
      const Maths formula =
          descended == parameter.value()
              ? Maths{fmt::format("{} - {} * {}", name.text, lr.text, slope.text),
                      fmt::format("{} - {} \\, {}", name.latex, lr.latex, slope.latex)}
              : Maths{fmt::format("optimiser({}, {})", name.text, slope.text),
                      fmt::format(R"(\text{{optimiser}}\left({}, {}\right))", name.latex,
                                  slope.latex)};
      out.lines.push_back({Role::update, name, formula, {}, shown(parameter.value())});
    }
    return out;
  }

 private:
  Index size() const { return static_cast<Index>(tape_.nodes.size()); }
  Maths given_name(Index node) const { return given_.contains(node) ? given_.at(node) : Maths{}; }
  const Maths& name_of(Var node) const { return terms_.names.at(terms_.of(node).index()); }

  // The stem with the next number that makes a new name.
  Maths fresh(const std::string& stem) {
    std::string name;
    do name = stem + std::to_string(++counts_[stem]);
    while (!taken_.insert(name).second);
    return symbol(name);
  }

  // A name that is used again, as in a loop, becomes h, h_2, h_3.
  void name_nodes() {
    for (Index i = 0; i < size(); ++i) {
      const std::string& name = provenance_.of(tape_.at(i)).name;
      if (!name.empty()) given_[i] = symbol(name);
    }
    if (result_.input_count() > 0) given_.try_emplace(result_.index(), symbol("L"));
    for (const auto& entry : given_) taken_.insert(entry.second.text);
    for (auto& entry : given_) {
      const std::string stem = entry.second.text + "_";
      if (!counts_.try_emplace(stem, 1).second) entry.second = fresh(stem);
    }
    for (Index i = 0; i < size(); ++i) {
      for (const Index input : tape_.nodes[i].inputs()) first_use_.try_emplace(input, i);
      const Op* op = tape_.nodes[i].op;
      if (!given_.contains(i) && (op == &parameter_op || op == &tensor_op || i == result_.index()))
        given_[i] = fresh(op == &parameter_op ? "p" : "c");
    }
  }

  void choose_wanted() {
    for (const std::string& name : options_.wrt) {
      const auto found =
          std::ranges::find(given_, name, [](auto& entry) { return entry.second.text; });
      if (found == given_.end()) {
        fail("explain: nothing is named '{}'; choose from {}", name,
             fmt::to_string(fmt::join(taken_, ", ")));
      }
      wanted_.insert(found->first);
    }
    if (!wanted_.empty()) return;
    for (const Sources::Read& read : tape_.sources.reads) {
      if (!read.parameter->frozen) wanted_.insert(read.node);
    }
    if (!wanted_.empty()) return;
    for (const auto& entry : given_) {
      const Var node = tape_.at(entry.first);
      if (node.input_count() == 0 && &node.op() != &parameter_op && has_users_name(node))
        wanted_.insert(entry.first);
    }
    if (!wanted_.empty()) return;
    fail(
        "explain: there is nothing to differentiate by; use a tg::Parameter, or name a variable "
        "inside the function, as in tg::variable(3.0).named(\"x\")");
  }
  bool has_users_name(Var node) const { return !provenance_.of(node).name.empty(); }

  // One sweep gives the adjoint of every node between the wanted ones and the result.
  void differentiate() {
    choose_wanted();
    std::vector<Var> nodes;
    for (Index i = 0; i < size(); ++i) {
      const auto has_adjoint = [&](Index input) { return adjoints_.contains(input); };
      if (!wanted_.contains(i) && std::ranges::none_of(tape_.nodes[i].inputs(), has_adjoint))
        continue;
      adjoints_[i] = {};
      nodes.push_back(tape_.at(i));
    }
    const std::vector<Var> gradients = grad(result_, nodes);
    for (std::size_t i = 0; i < nodes.size(); ++i) adjoints_[nodes[i].index()] = gradients[i];
  }

  // Views cost nothing to write again, so they are never given a line.
  bool is_view(Var term) const {
    return terms_.is(term, &reshape_op) || terms_.is(term, &transpose_op) ||
           terms_.is(term, &broadcast_op) || terms_.is_number(term) ||
           terms_.labels.contains(term.index());
  }

  // How often each term is written in the formulas for these. 0 if they do not need it.
  std::vector<std::size_t> count_uses(const std::vector<Var>& roots) const {
    std::vector<std::size_t> uses(size());
    for (const Var root : roots) uses[root.index()] = 1;
    for (Index i = size(); i-- > 0;) {
      if (uses[i] == 0) continue;
      const Var term = tape_.at(i);
      for (const Var x : terms_.operands(term))
        uses[x.index()] += is_view(term) && !terms_.labels.contains(i) ? uses[i] : 1;
    }
    return uses;
  }

  // The gradients to show: those wanted, and with values, those of the named steps.
  std::vector<Var> name_gradients(const std::vector<std::size_t>& forward_uses) {
    std::vector<Var> roots;
    for (const auto& [index, adjoint] : adjoints_) {
      const Var node = tape_.at(index), term = terms_.of(adjoint);
      const bool is_step = options_.values && has_users_name(node) && index != result_.index() &&
                           forward_uses[terms_.of(node).index()] > 0;
      // The state of a random generator is a parameter too, but one with no name or gradient.
      if (!has_users_name(node) && is_unconnected(adjoint)) wanted_.erase(index);
      if (!wanted_.contains(index) && !is_step) continue;
      const Maths name = derivative(name_of(result_), name_of(node));
      const bool is_free = !terms_.is_named(term) && !is_view(term) && !forward_uses[term.index()];
      if (!wanted_.contains(index) && is_free) {
        terms_.names[term.index()] = name;
        roots.push_back(term);
        continue;
      }
      roots.push_back(terms_.alias(term, name));
      aliases_[roots.back().index()] = wanted_.contains(index) ? first_use_[index] + 1 : 0;
    }
    return roots;
  }

  // As in textbooks, the gradient at each matrix product is a delta: d1, d2, ... from the input on.
  void name_deltas(const std::vector<std::size_t>& forward_uses, const std::vector<Var>& roots) {
    const std::vector<std::size_t> uses = count_uses(roots);
    for (const auto& [index, adjoint] : adjoints_) {
      const Var node = tape_.at(index);
      Var term = terms_.of(adjoint);
      if (terms_.is(term, &reshape_op)) term = term.input(0);
      const Index at = term.index();
      const bool is_named_step = has_users_name(node) && node.input_count() > 0;
      if (is_named_step && deltas_.contains(at) && !terms_.is_named(deltas_[at]))
        deltas_[at] = terms_.of(node);
      const bool is_free = !given_.contains(at) && !deltas_.contains(at) && !forward_uses[at];
      if (node.op().kind != Kind::matmul || !is_free || !uses[at] ||
          terms_.is_number(terms_.unstretched(term)))
        continue;
      terms_.names[at] = fresh("d");
      deltas_[at] = terms_.of(node);
    }
  }

  void choose_lines() {
    constexpr std::size_t most_ops_in_a_line = 8;
    std::vector<std::size_t> forward_uses = count_uses({terms_.of(result_)});
    std::vector<Var> roots = name_gradients(forward_uses);
    forward_uses.resize(size());
    name_deltas(forward_uses, roots);
    roots.push_back(terms_.of(result_));
    const std::vector<std::size_t> uses = count_uses(roots);
    std::set<Index> whole_formulas;
    for (const Var root : roots) {
      if (&root.op() == &reshape_op) whole_formulas.insert(root.input(0).index());
    }

    // For each term: the ops that writing it takes, and the last backward line that it mentions.
    std::vector<std::size_t> ops(size());
    std::vector<Index> last(size());
    for (Index i = 0; i < size(); ++i) {
      const Var term = tape_.at(i);
      if (uses[i] == 0) continue;
      ops[i] = is_view(term) ? 0 : 1;
      for (const Var x : terms_.operands(term)) {
        ops[i] += ops[x.index()];
        last[i] = std::max(last[i], last[x.index()]);
      }
      const bool is_long = options_.each_op || ops[i] > most_ops_in_a_line;
      const bool earns_line =
          uses[i] > 1 ? is_long || ops[i] > 1 : is_long && !whole_formulas.contains(i);
      if (!terms_.is_named(term) && (is_view(term) || !earns_line)) continue;
      if (!terms_.is_named(term))
        terms_.names[i] = terms_.is_of_step(term) ? at_step(fresh("u"), "t") : fresh("u");

      Role role = forward_uses[i] > 0 ? Role::forward : Role::backward;
      if (term.input_count() == 0)
        role = &term.op() == &parameter_op || wanted_.contains(i) ? Role::parameter : Role::data;
      // A finished gradient comes as soon as it can.
      if (aliases_.contains(i)) {
        lines_.emplace(role, last[i], aliases_[i], i);
      } else {
        lines_.emplace(role, term.input_count() == 0 ? first_use_[i] : i, 0, i);
      }
      ops[i] = 0;
      last[i] = role == Role::backward ? i : 0;
    }
  }

  // Transposing every matrix keeps the formulas true, unless elements are put in a new order.
  bool can_transpose() const {
    for (Index i = 0; i < size(); ++i) {
      const Var node = tape_.at(i);
      const auto is_flat = [](const Shape& s) { return s.rows() == 1 || s.cols() == 1; };
      const Shape shape = node.shape();
      if (shape.rank() > 2 || &node.op() == &loop::loop_op) return false;
      if (&node.op() != &reshape_op || node.input(0).shape() == shape) continue;
      if (!is_flat(shape) || !is_flat(node.input(0).shape())) return false;
    }
    return true;
  }

  const ExplainOptions& options_;
  Onlooker provenance_;
  Tape scope_;
  Recording& tape_;
  Var result_;
  Terms terms_;

  std::set<std::string> taken_;
  std::map<std::string, std::size_t> counts_;
  // By the index of a node.
  std::map<Index, Maths> given_;
  std::map<Index, Var> adjoints_;
  std::set<Index> wanted_;
  std::map<Index, Index> first_use_;  // an order that does not depend on the compiler's
  // By the index of a term.
  std::map<Index, Var> deltas_;     // what each is the gradient with respect to
  std::map<Index, Index> aliases_;  // the turn of each among its neighbours; 0 unless it is wanted
  std::set<std::tuple<Role, Index, Index, Index>> lines_;  // section, place in it, turn, term
};

}  // namespace
}  // namespace explaining

Explanation explain(const std::function<Var()>& f, const ExplainOptions& options) {
  return explaining::Derivation(f, options).write();
}

const Explanation::Line& Explanation::operator[](std::string_view name) const {
  for (const Line& line : lines) {
    if (line.name.text == name || line.meaning.text == name) return line;
  }
  fail("the explanation has no line named '{}'; print it to see its names", name);
}

}  // namespace tapegrad
