#include <algorithm>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/check/probe.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad::detail {
namespace {

struct Weigh {
  static constexpr auto name = "weigh";
  static auto value(auto x, auto weight) { return where(weight == 0, 0, x * weight); }
  static Var vjp(int k, Var g, Var /*y*/, Var x, Var weight) {
    return k == 0 ? weigh(g, weight) : weigh(x, g);
  }
};

Var weighted_sum(const std::vector<Var>& outputs, const std::vector<Tensor>& weights) {
  Var total;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    total = total + sum_to(weigh(outputs[i], weights[i]), {});
  }
  return total;
}

// Passes on each node of one tape.
template <class Action>
class OnEachNode : Observer {
 public:
  explicit OnEachNode(Action action) : action_(action) {}

 private:
  void recorded(Handle node, Site site) override {
    if (node.serial() == serial_) action_(node, site);
  }
  Action action_;
  std::uint32_t serial_ = current_tape().serial;
};

// One inside a derivative rule is not held: there it would hide a wrong second derivative.
bool is_held(Var node) {
  return &node.op() == &stop_gradient_op && current_tape().differentiating == no_index;
}

// Calls f, and then undoes its assignments: to a random stream, or a running mean.
Var call_and_restore(const VarsFunction& f, const std::vector<Var>& inputs) {
  const Undo undo;
  return current_tape().at(current_tape().index_of(f(inputs)));
}

}  // namespace

Var weigh(Var x, Var weight) { return elementwise<Weigh>(x, weight); }

double draw_weight(Random& random) { return random.uniform(0.5, 1.5) * (random.below(2) ? 1 : -1); }

double largest_in(const Tensor& values) {
  double largest = 0;
  for (const double value : values.values<double>()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

Probe::Probe(VarsFunction f, std::vector<Tensor> point, const CheckOptions& options)
    : f_(std::move(f)), point_(std::move(point)), options_(options), random_(options.seed) {
  {
    const OnEachNode note([&](Var node, Site site) {
      sites_.push_back(site);
      if (!is_held(node)) return;
      held_.push_back(node.value());
      held_by_user_ += current_tape().caller.line() == 0;  // and not by softmax, say
    });
    for (Tensor& input : point_) inputs_.emplace_back(input = input.to(f64));
    result_ = call_and_restore(f_, inputs_);
  }
  outputs_ = {result_};
  varies_.assign(inputs_.size(), true);
  raise_order();
}

void Probe::raise_order() {
  const OnEachNode note([&](Var, Site site) { sites_.push_back(site); });
  Level level;
  for (const Var output : outputs_) {
    Tensor weights = output.value();
    const bool is_loss = levels_.empty() && weights.size() == 1;  // its own gradient is reported
    for (double& w : weights.mutable_values<double>())
      w = !std::isfinite(w) ? 0 : is_loss ? 1 : draw_weight(random_);
    level.weights.push_back(weights);
  }
  const Var total = weighted_sum(outputs_, level.weights);
  level.value = total.item();

  Recording& tape = current_tape();
  std::vector<Var> nodes;  // all that depend on the inputs, which are the first
  varies_.resize(tape.nodes.size());
  is_used_.resize(tape.nodes.size());
  for (std::uint32_t i = 0; i < varies_.size(); ++i) {
    for (const std::uint32_t input : tape.nodes[i].inputs()) {
      if (varies_[input]) varies_[i] = true;
    }
    if (varies_[i]) nodes.push_back(tape.at(i));
  }
  std::vector<Var> adjoints(nodes.size());
  grad(total, nodes, adjoints);

  long double squares = 0;
  // Rounding a node's value moves the total by that much times its adjoint. A function such as
  // 1 + erf(x) may cancel inside, so its rounding is taken to be no less than its argument's.
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const bool is_input = i < inputs_.size();
    if (!is_input && is_unconnected(adjoints[i])) continue;
    const Tensor value = nodes[i].value(), adjoint = adjoints[i].value();
    const bool is_function = nodes[i].op().kind == Kind::elementwise && nodes[i].input_count() == 1;
    const Tensor argument = is_function ? nodes[i].input(0).value() : value;
    const auto y = value.values<double>(), x = argument.values<double>(),
               g = adjoint.values<double>();
    for (std::size_t j = 0; j < y.size(); ++j) {
      const double effect =
          0x1p-50 * std::max(std::abs(y[j]), std::min(std::abs(x[j]), 1.0)) * g[j];
      if (std::isfinite(effect)) squares += static_cast<long double>(effect) * effect;
    }
    const std::uint32_t index = nodes[i].index();
    if (is_input) {
      level.gradients.push_back(adjoint);
      level.negligible.push_back(1e-3 * std::min(largest_in(adjoint), 1.0));
    } else if (!is_used_[index] && &nodes[i].op() != &stop_gradient_op) {
      is_used_[index] = true;
      used_.push_back({nodes[i], order() + 1, sites_[index]});
    }
  }
  level.noise = static_cast<double>(std::sqrt(squares));
  adjoints.resize(inputs_.size());
  outputs_ = adjoints;
  levels_.push_back(std::move(level));
}

double Probe::value_at(const std::vector<Tensor>& point) try {
  const Tape scope;
  const std::vector<Var> inputs(point.begin(), point.end());
  std::vector<Var> outputs;
  {
    std::size_t next = 0;
    const OnEachNode hold([&](Var node, Site) {
      if (!is_held(node) || next == held_.size() || held_[next].shape() != node.shape()) return;
      View& value = current_tape().nodes[node.index()].detail->value;
      value.data = current_tape().arena.allocate(storage_bytes(value.shape, f64));
      copy_values(value, f64, view_of(held_[next++]), f64);
    });
    outputs = {call_and_restore(f_, inputs)};
  }
  for (std::size_t k = 0;; ++k) {
    const Var total = weighted_sum(outputs, levels_[k].weights);
    if (k + 1 == levels_.size()) return total.item();
    outputs = grad(total, inputs);
  }
} catch (const Error&) {  // such as a class index that is no longer whole
  return NAN;
}

Probe::Judgement Probe::judge(std::size_t input, std::span<const std::uint32_t> elements) {
  const auto x = point_[input].values<double>(), slopes = gradient(input).values<double>();
  Claim claim{levels_.back().value, 0, noise(), HUGE_VAL, options_.tolerance, 1e-9,
              elements.size() == 1};
  std::vector<double> direction;
  double typical = 0;  // of the elements' parts in the slope; a small one counts as negligible
  for (const std::uint32_t i : elements) {
    if (!std::isfinite(x[i])) return {{Verdict::kink}, 0};
    const double scale = std::ldexp(1.0, std::ilogb(std::max(std::abs(x[i]), 1.0)));
    const double move =
        direction.emplace_back(elements.size() == 1 ? scale : scale * draw_weight(random_));
    const double part =
        std::max(std::abs(slopes[i]), levels_.back().negligible[input]) * std::abs(move);
    claim.slope += slopes[i] * move;
    claim.unit = std::min(claim.unit, std::isfinite(part) ? part : 0);
    typical += part / static_cast<double>(elements.size());
    const double nearness = x[i] == 0 ? 1 : std::max(std::abs(x[i]), 1e-15);  // to a pole at 0
    claim.shortest_step =
        std::min(claim.shortest_step,
                 std::max(1e-9 * std::min(nearness, 1.0) / scale, 1e-13 * std::abs(x[i]) / scale));
  }
  std::vector<Tensor> moved = point_;
  const auto along = [&](double step) {
    const auto to = moved[input].mutable_values<double>();
    for (std::size_t j = 0; j < elements.size(); ++j)
      to[elements[j]] = x[elements[j]] + step * direction[j];
    return value_at(moved);
  };
  Verdict verdict = detail::judge(along, claim);
  if (verdict.kind == Verdict::rounding && verdict.doubt < std::min(1e-3 * typical, claim.unit))
    verdict.kind = Verdict::agrees;
  const double gap = std::abs(verdict.slope - claim.slope);
  const double error =
      gap == 0 ? 0
               : gap / std::max({typical, std::min(noise() * 512, 1e-10) / options_.tolerance,
                                 elements.size() == 1 ? std::abs(verdict.slope) : 0});
  if (elements.size() == 1) verdict.slope /= direction[0];
  return {verdict, std::isnan(error) ? HUGE_VAL : error};
}

std::unique_ptr<Probe> Probe::beside(const std::vector<std::size_t>& inputs) {
  std::vector<Tensor> point = point_;
  for (const std::size_t i : inputs) {
    for (const bool upwards_only : {false, true}) {  // from the edge of a domain
      for (double& x : point[i].mutable_values<double>()) {
        const double move = 1e-3 * std::max(std::abs(x), 1.0) * draw_weight(random_);
        x += upwards_only ? std::abs(move) : move;
      }
      if (std::isfinite(value_at(point))) break;
      point[i] = point_[i];
    }
  }
  return point == point_ ? nullptr : std::make_unique<Probe>(f_, point, options_);
}

}  // namespace tapegrad::detail
