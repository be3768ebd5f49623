#include <algorithm>
#include <numeric>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/check/probe.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad::detail {
namespace {

// x * weight, where a weight of 0 also removes an infinite x.
struct Weigh {
  static constexpr auto name = "weigh";
  template <class V>
  static V value(V x, V weight) {
    return where(weight == 0, 0, x * weight);
  }
  static Var vjp(int /*wrt*/, Var g, Var /*y*/, Var /*x*/, Var weight) {
    return elementwise<Weigh>(Arg(g), Arg(weight));
  }
};

Var weighted_sum(const std::vector<Var>& outputs, const std::vector<Tensor>& weights) {
  Var total;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    total = total + sum_to(elementwise<Weigh>(Arg(outputs[i]), Arg(weights[i])), {});
  }
  return total;
}

// Passes on each node of one tape.
template <class Action>
class OnEachNode : Observer {
 public:
  explicit OnEachNode(Action action) : action_(action) {}

 private:
  void recorded(Var node, Site site) override {
    if (node.serial() == serial_) action_(node, site);
  }
  Action action_;
  std::uint32_t serial_ = current_tape().serial;
};

// One inside a derivative rule is not held: there it would hide a wrong second derivative.
bool is_held(Var node) {
  return &node.op() == &stop_gradient_op && !current_tape().differentiating.is_recorded();
}

// Calls f, and then undoes its assignments: to a random stream, or a running mean.
Var call_and_restore(const VarsFunction& f, const std::vector<Var>& inputs) {
  struct Restore {
    Recording& tape = current_tape();
    ~Restore() {
      for (const Sources::Read& read : tape.sources.reads) {
        ParameterState& state = *read.parameter;
        if (read.earlier != Sources::none || state.version == read.version) continue;
        copy_values(state.view, state.dtype, tape.nodes[read.node].value(), f64);
        ++state.version;
      }
    }
  } const restore;
  return restore.tape.at(restore.tape.index_of(f(inputs)));
}

}  // namespace

double negligible_in(const Tensor& gradient) {
  double largest = 0;
  for (const double slope : gradient.values<double>()) {
    if (std::isfinite(slope)) largest = std::max(largest, std::abs(slope));
  }
  return 1e-3 * largest;
}

Probe::Probe(VarsFunction f, std::vector<Tensor> point, const CheckOptions& options)
    : f_(std::move(f)), point_(std::move(point)), options_(options), random_(options.seed) {
  const OnEachNode note([&](Var node, Site site) {
    sites_.push_back(site);
    if (!is_held(node)) return;
    held_.push_back(node.value());
    held_by_user_ += current_tape().caller.line() == 0;  // and not by softmax, say
  });
  for (Tensor& input : point_) inputs_.emplace_back(input = input.to(f64));
  result_ = call_and_restore(f_, inputs_);
  outputs_ = {result_};
  varies_.assign(inputs_.size(), true);
}

void Probe::raise_order() {
  const OnEachNode note([&](Var, Site site) { sites_.push_back(site); });
  Level level;
  for (const Var output : outputs_) {
    Tensor weights = output.value();
    const bool is_loss = levels_.empty() && weights.size() == 1;  // its own gradient is reported
    for (double& w : weights.mutable_values<double>()) {
      const double drawn = random_.uniform(0.5, 1.5);
      w = !std::isfinite(w) ? 0 : is_loss ? 1 : random_.below(2) ? drawn : -drawn;
    }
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

  // Rounding a node's value moves the total by that much times its adjoint. A function such as
  // 1 + erf(x) may cancel inside, so its rounding is taken to be no less than its argument's.
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Tensor value = nodes[i].value(), adjoint = adjoints[i].value();
    const bool is_function = nodes[i].op().kind == Kind::elementwise && nodes[i].input_count() == 1;
    const Tensor argument = is_function ? nodes[i].input(0).value() : value;
    bool reached = false;
    for (std::size_t j = 0; j < value.size(); ++j) {
      const double size = std::max(std::abs(value[j]), std::min(std::abs(argument[j]), 1.0));
      const double effect = 0x1p-50 * size * adjoint[j];
      if (std::isfinite(effect)) level.noise = std::hypot(level.noise, effect);
      reached = reached || adjoint[j] != 0;
    }
    const std::uint32_t index = nodes[i].index();
    if (i < inputs_.size()) {
      level.gradients.push_back(adjoint);
    } else if (reached && !is_used_[index] && &nodes[i].op() != &stop_gradient_op) {
      is_used_[index] = true;
      used_.push_back({nodes[i], order() + 1, sites_[index]});
    }
  }
  adjoints.resize(inputs_.size());
  outputs_ = adjoints;
  levels_.push_back(std::move(level));
  for (std::size_t i = samples_.size(); i < inputs_.size(); ++i) draw_sample(i);
}

// The steepest element is always among them, in case nearly all have no slope.
void Probe::draw_sample(std::size_t input) {
  const auto slopes = gradient(input).values<double>();
  std::vector<std::uint32_t>& sample = samples_.emplace_back(slopes.size());
  std::iota(sample.begin(), sample.end(), 0);
  if (sample.size() <= options_.samples) return;
  random_.shuffle(sample);
  const auto steepness = [&](std::uint32_t i) {
    return std::isnan(slopes[i]) ? HUGE_VAL : std::abs(slopes[i]);
  };
  std::iter_swap(sample.begin(), std::ranges::max_element(sample, {}, steepness));
  sample.resize(options_.samples);
}

double Probe::value_at(const std::vector<Tensor>& point) {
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
}

Verdict Probe::judge_element(std::size_t input, std::size_t element) {
  std::vector<Tensor> moved = point_;
  const auto along = [&](double x) {
    moved[input].mutable_values<double>()[element] = x;
    try {
      return value_at(moved);
    } catch (const Error&) {  // such as a class index that is no longer whole
      return std::numeric_limits<double>::quiet_NaN();
    }
  };
  return judge(along, {point_[input][element], levels_.back().value, gradient(input)[element],
                       noise(), negligible_in(gradient(input)), options_.tolerance});
}

Probe::Findings Probe::judge_input(std::size_t input) {
  Findings found;
  std::vector<std::uint32_t> smooth;
  double worst = 0;
  for (const std::uint32_t element : samples_[input]) {
    const double slope = gradient(input)[element];
    const Verdict verdict = judge_element(input, element);
    const bool measured = verdict.kind == Verdict::agrees || verdict.kind == Verdict::differs;
    const bool is_nan = order() == 1 && std::isnan(slope);  // which no kink excuses
    const double error = is_nan ? HUGE_VAL : measured ? verdict.error : 0;
    found.error = std::max(found.error, error);
    if (is_nan || verdict.kind == Verdict::differs) {
      if (error > worst) {
        found.fault = {input, element, order(), slope, {}};
        if (measured) found.fault->differences = verdict.slope;
        worst = error;
      }
    } else if (verdict.kind == Verdict::kink) {
      ++found.kinks;
      continue;
    }
    found.lost_in_rounding += verdict.kind == Verdict::rounding;
    smooth.push_back(element);
  }
  samples_[input] = smooth;
  return found;
}

}  // namespace tapegrad::detail
